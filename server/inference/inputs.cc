#include "server/inference/inputs.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "core/data/spelling.h"
#include "server/inference/input_tensor.h"

namespace linserve::server {
namespace {

bool IsVector(const InputColumn& input) { return input.type == ColumnType::kVector; }

bool TakesNumbers(const InputColumn& input) {
  return input.type == ColumnType::kNumber || IsVector(input) || input.numeric_levels;
}

size_t WidthOfInput(const InputColumn& input) { return IsVector(input) ? input.width : 1; }

// `width` elements of each of the tensor's rows, from `first` on.
template <typename Out, typename In>
Buffer<Out> Band(const InputTensor& tensor, const Buffer<In>& values, size_t first, size_t width) {
  if constexpr (std::is_same_v<Out, In>) {
    if (width == tensor.width) return values;
  }
  std::vector<Out> band(tensor.rows * width);
  for (size_t row = 0; row < tensor.rows; ++row) {
    std::copy_n(&values[row * tensor.width + first], width, &band[row * width]);
  }
  return band;
}

Cells ScalarsAt(const InputTensor& tensor, size_t position) {
  if (const auto* numbers = std::get_if<Numbers>(&tensor.elements)) {
    return Numbers{Band<double>(tensor, numbers->values, position, 1)};
  }
  const auto& integers = std::get<Integers>(tensor.elements);
  return Integers{integers.kind, Band<int64_t>(tensor, integers.values, position, 1)};
}

Cells VectorsAt(const InputTensor& tensor, size_t first, size_t width) {
  const auto* numbers = std::get_if<Numbers>(&tensor.elements);
  return DenseVectors{
      width, numbers != nullptr
                 ? Band<double>(tensor, numbers->values, first, width)
                 : Band<double>(tensor, std::get<Integers>(tensor.elements).values, first, width)};
}

bool HoldsStrings(const InputTensor& tensor) {
  return std::holds_alternative<Strings>(tensor.elements);
}

// Whether a request's only tensor is meant as all of the columns.
bool IsWholeTable(const InputTensor& tensor, const Schema& schema) {
  if (HoldsStrings(tensor) || !std::ranges::all_of(schema, TakesNumbers)) return false;
  const auto named = std::ranges::find(schema, tensor.name, &InputColumn::name);
  return named == schema.end() || (schema.size() > 1 && tensor.width != WidthOfInput(*named));
}

absl::Status RefuseUnordered(const InputTensor& tensor, const Schema& schema) {
  std::vector<std::string> names;
  for (const InputColumn& input : schema) names.push_back(input.name);
  return InvalidArgument(
      "tensor {} cannot hold all of the columns, because the model was trained from rows whose "
      "keys had no order; send a tensor for each of {} by name, or train with column_order",
      Quoted(tensor.name), QuotedList(names));
}

absl::StatusOr<Table> SplitIntoColumns(const InputTensor& tensor, const Schema& schema) {
  size_t width = 0;
  for (const InputColumn& input : schema) width += WidthOfInput(input);
  if (tensor.width != width) {
    return InvalidArgument(
        "tensor {} has {} rows of width {}; send the shape [rows, {}], or a tensor for each of the "
        "model's columns by name",
        Quoted(tensor.name), tensor.rows, tensor.width, width);
  }
  std::vector<Column> columns;
  size_t first = 0;
  for (const InputColumn& input : schema) {
    columns.push_back({input.name, IsVector(input) ? VectorsAt(tensor, first, input.width)
                                                   : ScalarsAt(tensor, first)});
    first += WidthOfInput(input);
  }
  return Table::Create(std::move(columns));
}

// A tensor that the model does not use is ignored. Where it can be a column it stays one, so that
// an error can point to a misspelt name.
void DropMisfits(std::vector<InputTensor>& tensors, const Schema& schema) {
  absl::flat_hash_set<std::string_view> names;
  for (const InputColumn& input : schema) names.insert(input.name);
  const auto is_used = [&](const InputTensor& tensor) { return names.contains(tensor.name); };
  const auto used = std::ranges::find_if(tensors, is_used);
  if (used == tensors.end()) return;
  std::erase_if(tensors, [&, rows = used->rows](const InputTensor& tensor) {
    return !is_used(tensor) && (tensor.rows != rows || (tensor.width > 1 && HoldsStrings(tensor)));
  });
}

absl::StatusOr<Table> JoinAsColumns(const std::vector<InputTensor>& tensors, const Schema& schema) {
  absl::flat_hash_set<std::string_view> vectors;
  for (const InputColumn& input : schema) {
    if (IsVector(input)) vectors.insert(input.name);
  }
  std::vector<Column> columns;
  for (const InputTensor& tensor : tensors) {
    const bool is_vector = tensor.width > 1 || vectors.contains(tensor.name);
    if (is_vector && HoldsStrings(tensor)) {
      return InvalidArgument(
          "tensor {}: BYTES need the shape [rows] or [rows, 1], and a column that is no vector",
          Quoted(tensor.name));
    }
    columns.push_back(
        {tensor.name, is_vector ? VectorsAt(tensor, 0, tensor.width) : tensor.elements});
  }
  return Table::Create(std::move(columns));
}

}  // namespace

absl::StatusOr<Table> DecodeInputs(const inference::ModelInferRequest& request, const Model& model,
                                   const TableLimits& limits) {
  const Schema& schema = model.schema;
  if (request.inputs().empty()) return InvalidArgument("the request has no inputs");
  RETURN_IF_ERROR(limits.CheckColumns(request.inputs_size()));
  const auto& raw = request.raw_input_contents();
  if (!raw.empty() && raw.size() != request.inputs_size()) {
    return InvalidArgument("the request has {} inputs and {} raw_input_contents",
                           request.inputs_size(), raw.size());
  }
  std::vector<InputTensor> tensors;
  for (int i = 0; i < request.inputs_size(); ++i) {
    ASSIGN_OR_RETURN(InputTensor tensor,
                     DecodeTensor(request.inputs(i), raw.empty() ? nullptr : &raw[i], limits));
    tensors.push_back(std::move(tensor));
  }
  if (tensors.size() == 1 && IsWholeTable(tensors[0], schema)) {
    if (model.inputs_unordered && schema.size() > 1) return RefuseUnordered(tensors[0], schema);
    return SplitIntoColumns(tensors[0], schema);
  }
  DropMisfits(tensors, schema);
  return JoinAsColumns(tensors, schema);
}

void DescribeInputs(const Schema& schema, inference::ModelMetadataResponse* metadata) {
  for (const InputColumn& input : schema) {
    auto* tensor = metadata->add_inputs();
    tensor->set_name(input.name);
    tensor->set_datatype(TakesNumbers(input) ? "FP64" : "BYTES");
    tensor->add_shape(-1);
    if (IsVector(input)) tensor->add_shape(static_cast<int64_t>(input.width));
  }
}

}  // namespace linserve::server
