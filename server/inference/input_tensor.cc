#include "server/inference/input_tensor.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include <fmt/format.h>
#include <utf8proc.h>

#include "core/data/spelling.h"
#include "server/inference/raw_tensor.h"

namespace linserve::server {
namespace {

using TensorMessage = inference::ModelInferRequest::InferInputTensor;

constexpr size_t kMostAxes = 8;
constexpr size_t kMostElements = std::numeric_limits<int32_t>::max();

// IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction.
double FromHalf(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits >> 15) != 0 ? -size : size;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         static_cast<utf8proc_ssize_t>(text.size()), &character);
    if (length <= 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

// Reads the `count` elements that a tensor's shape promises.
struct ElementReader {
  const TensorMessage& tensor;
  const std::string* raw;
  size_t count;
  const TableLimits& limits;

  absl::Status Refuse(std::string_view problem) const {
    return InvalidArgument("tensor {}: {}", Quoted(tensor.name()), problem);
  }

  absl::Status CheckCount(size_t found) const {
    if (found == count) return absl::OkStatus();
    return Refuse(fmt::format("the shape [{}] needs {} elements of {}, and there are {}",
                              fmt::join(tensor.shape(), ", "), count, tensor.datatype(), found));
  }

  // Elements that are `Raw` in raw form, or else are in `field`.
  template <typename Raw, typename Wide, typename Field>
  absl::StatusOr<std::vector<Wide>> Read(const Field& field) const {
    if (raw == nullptr) {
      RETURN_IF_ERROR(CheckCount(field.size()));
      return std::vector<Wide>(field.begin(), field.end());
    }
    if (raw->size() % sizeof(Raw) != 0) {
      return Refuse(fmt::format("{} bytes are not a whole number of {} elements", raw->size(),
                                tensor.datatype()));
    }
    RETURN_IF_ERROR(CheckCount(raw->size() / sizeof(Raw)));
    std::vector<Raw> elements = RawNumbers<Raw>(*raw);
    if constexpr (std::is_same_v<Raw, Wide>) {
      return elements;
    } else {
      return std::vector<Wide>(elements.begin(), elements.end());
    }
  }

  template <typename Raw, typename Field>
  absl::StatusOr<Cells> Reals(const Field& field) const {
    ASSIGN_OR_RETURN(auto values, (Read<Raw, double>(field)));
    return Numbers{std::move(values)};
  }

  template <typename Raw, typename Field>
  absl::StatusOr<Cells> Wholes(const Field& field) const {
    ASSIGN_OR_RETURN(auto values, (Read<Raw, int64_t>(field)));
    if (std::is_same_v<Raw, uint64_t> &&
        std::ranges::any_of(values, [](int64_t x) { return x < 0; })) {
      return Refuse("a whole number must be below 2^63; send FP64 or BYTES");
    }
    return Integers{Integers::Kind::kInteger, std::move(values)};
  }

  absl::StatusOr<Cells> Booleans() const {
    ASSIGN_OR_RETURN(auto values, (Read<uint8_t, int64_t>(tensor.contents().bool_contents())));
    for (int64_t& value : values) value = value != 0;
    return Integers{Integers::Kind::kBoolean, std::move(values)};
  }

  absl::StatusOr<Cells> Halves() const {
    if (raw == nullptr) return Refuse("FP16 has only a raw form");
    ASSIGN_OR_RETURN(auto values, (Read<uint16_t, double>(tensor.contents().uint_contents())));
    for (double& value : values) value = FromHalf(static_cast<uint16_t>(value));
    return Numbers{std::move(values)};
  }

  // The protocol has no null, so an empty string is a missing cell.
  absl::StatusOr<Cells> Texts() const {
    const auto& field = tensor.contents().bytes_contents();
    std::optional<std::vector<std::string>> strings =
        raw != nullptr ? RawStrings(*raw) : std::vector<std::string>(field.begin(), field.end());
    if (!strings) return Refuse("the length of a BYTES element runs past the end of the data");
    RETURN_IF_ERROR(CheckCount(strings->size()));
    std::vector<int32_t> codes(count);
    for (size_t i = 0; i < count; ++i) {
      const std::string& text = (*strings)[i];
      RETURN_IF_ERROR(limits.CheckCell(tensor.name(), text));
      if (!IsUtf8(text)) return Refuse(fmt::format("element {} is not UTF-8", i + 1));
      codes[i] = text.empty() ? -1 : static_cast<int32_t>(i);
    }
    return Strings{*std::move(strings), std::move(codes)};
  }

  absl::StatusOr<Cells> Elements() const {
    const std::string& type = tensor.datatype();
    const inference::InferTensorContents& contents = tensor.contents();
    if (type == "FP64") return Reals<double>(contents.fp64_contents());
    if (type == "FP32") return Reals<float>(contents.fp32_contents());
    if (type == "FP16") return Halves();
    if (type == "BYTES") return Texts();
    if (type == "BOOL") return Booleans();
    if (type == "INT64") return Wholes<int64_t>(contents.int64_contents());
    if (type == "INT32") return Wholes<int32_t>(contents.int_contents());
    if (type == "INT16") return Wholes<int16_t>(contents.int_contents());
    if (type == "INT8") return Wholes<int8_t>(contents.int_contents());
    if (type == "UINT64") return Wholes<uint64_t>(contents.uint64_contents());
    if (type == "UINT32") return Wholes<uint32_t>(contents.uint_contents());
    if (type == "UINT16") return Wholes<uint16_t>(contents.uint_contents());
    if (type == "UINT8") return Wholes<uint8_t>(contents.uint_contents());
    return Refuse(fmt::format(
        "the datatype {} is not BOOL, BYTES, FP16 to FP64, INT8 to INT64 or UINT8 to UINT64",
        Quoted(type)));
  }
};

}  // namespace

absl::StatusOr<InputTensor> DecodeTensor(const TensorMessage& tensor, const std::string* raw,
                                         const TableLimits& limits) {
  ElementReader reader{tensor, raw, 1, limits};
  if (tensor.shape().empty() || static_cast<size_t>(tensor.shape_size()) > kMostAxes) {
    return reader.Refuse(fmt::format("the shape needs 1 to {} axes, with rows first", kMostAxes));
  }
  // Only the rows may be none.
  const bool no_rows = tensor.shape(0) == 0;
  for (int axis = no_rows ? 1 : 0; axis < tensor.shape_size(); ++axis) {
    const int64_t size = tensor.shape(axis);
    if (size < 1 || static_cast<size_t>(size) > kMostElements / reader.count) {
      return reader.Refuse(fmt::format("the shape [{}] is {}", fmt::join(tensor.shape(), ", "),
                                       size < 1 ? "empty" : "larger than any message"));
    }
    reader.count *= size;
  }
  const auto rows = static_cast<size_t>(tensor.shape(0));
  const size_t width = reader.count / std::max<size_t>(rows, 1);
  reader.count = rows * width;
  if (raw != nullptr && tensor.contents().ByteSizeLong() > 0) {
    return reader.Refuse("it has contents, and the request has raw_input_contents; give only one");
  }
  ASSIGN_OR_RETURN(Cells elements, reader.Elements());
  return InputTensor{tensor.name(), rows, width, std::move(elements)};
}

}  // namespace linserve::server
