#include "server/http/quick_json.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fmt/compile.h>
#include <fmt/format.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "server/codec/warning_codec.h"

namespace linserve::server {
namespace {

using google::protobuf::FieldDescriptor;

// Hears the parser's events. Any that returns false ends the parse.
class PlainRequestReader final
    : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, PlainRequestReader> {
 public:
  explicit PlainRequestReader(v1::PredictRequest* request) : request_(request) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON finds these by name
  bool Null() {
    if (place_ == Place::kList) return Element(NAN);
    if (place_ != Place::kRow || column_->has_dense_vectors()) return false;
    column_->add_missing_rows(rows_);
    return true;
  }
  bool Bool(bool truth) {
    return Takes(v1::Column::kBooleans) && Add(*column_->mutable_booleans(), truth);
  }
  // The standard library rounds correctly, which RapidJSON does not.
  bool RawNumber(const char* digits, size_t size, bool /*copy*/) {
    double number = 0;
    if (std::from_chars(digits, digits + size, number).ec != std::errc()) return false;
    return Number(std::string_view(digits, size) == "-0" ? 0 : number);
  }
  bool String(const char* bytes, size_t size, bool /*copy*/) {
    const std::string text(bytes, size);
    if (!IsUtf8(text)) return false;
    if (text_ != nullptr) {
      *std::exchange(text_, nullptr) = text;
      return true;
    }
    return Takes(v1::Column::kStrings) && Add(*column_->mutable_strings(), text);
  }

  bool StartObject() {
    cells_ = 0;
    return Enter(Place::kOutside, Place::kRequest) || Enter(Place::kRows, Place::kRow);
  }
  bool Key(const char* bytes, size_t size, bool /*copy*/) {
    const std::string_view name(bytes, size);
    if (place_ == Place::kRow) return FindColumn(name);
    if (name == "model") text_ = request_->mutable_model();
    if (name == "routingKey" || name == "routing_key") text_ = request_->mutable_routing_key();
    return text_ != nullptr ? text_->empty() : name == "rows" && !request_->has_table();
  }
  bool EndObject(size_t /*size*/) {
    if (!Enter(Place::kRow, Place::kRows)) return true;
    ++rows_;
    return cells_ > 0 && cells_ == request_->table().columns_size();
  }

  bool StartArray() {
    if (text_ == nullptr && Enter(Place::kRequest, Place::kRows)) return true;
    return Takes(v1::Column::kDenseVectors) && column_->missing_rows().empty() &&
           Enter(Place::kRow, Place::kList);
  }
  bool EndArray(size_t /*size*/) {
    if (Enter(Place::kList, Place::kRow)) {
      v1::DenseVectors& lists = *column_->mutable_dense_vectors();
      if (rows_ == 0) lists.set_width(lists.doubles_size());
      return lists.width() > 0 && lists.doubles_size() == int64_t{lists.width()} * (rows_ + 1);
    }
    place_ = Place::kRequest;
    if (rows_ == 0) return false;
    for (v1::Column& column : *request_->mutable_table()->mutable_columns()) {
      if (column.has_strings())
        Pad(*column.mutable_strings());
      else if (column.has_booleans())
        Pad(*column.mutable_booleans());
      else if (!column.has_dense_vectors())
        Pad(*column.mutable_numbers());
    }
    return true;
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  enum class Place { kOutside, kRequest, kRows, kRow, kList };

  bool Enter(Place from, Place to) {
    if (place_ != from) return false;
    place_ = to;
    return true;
  }

  // The first row makes the columns. If it repeats a key, the table's own checks refuse it.
  bool FindColumn(std::string_view name) {
    auto& columns = *request_->mutable_table()->mutable_columns();
    if (rows_ == 0 && !IsUtf8(name)) return false;
    if (rows_ == 0) columns.Add()->set_name(std::string(name));
    int position = cells_++;
    if (position >= columns.size() || columns[position].name() != name) {
      for (auto c = static_cast<int>(positions_.size()); c < columns.size(); ++c) {
        if (!positions_.emplace(columns[c].name(), c).second) return false;
      }
      const auto found = positions_.find(name);
      if (found == positions_.end()) return false;
      position = found->second;
    }
    column_ = &columns[position];
    if (rows_ == 0) return true;
    last_rows_.resize(columns.size());
    return std::exchange(last_rows_[position], rows_) != rows_;
  }

  // Whether the last key's column may take a cell of this kind.
  bool Takes(v1::Column::ValuesCase kind) const {
    return place_ == Place::kRow &&
           (column_->values_case() == kind || column_->values_case() == v1::Column::VALUES_NOT_SET);
  }

  // Protobuf has rules of its own for whole numbers that a double may not hold.
  bool Number(double number) {
    if (!(std::abs(number) < 0x1p53)) return false;
    if (place_ == Place::kList) return Element(number);
    return Takes(v1::Column::kNumbers) && Add(*column_->mutable_numbers(), number);
  }

  bool Element(double number) {
    column_->mutable_dense_vectors()->add_doubles(number);
    return true;
  }

  // Gives the missing rows so far their placeholders.
  template <typename Values>
  void Pad(Values& values) const {
    while (values.values_size() < rows_)
      values.add_values(std::decay_t<decltype(values.values(0))>());
  }

  template <typename Values, typename Cell>
  bool Add(Values& values, const Cell& cell) const {
    Pad(values);
    values.add_values(cell);
    return true;
  }

  v1::PredictRequest* request_;
  Place place_ = Place::kOutside;
  std::string* text_ = nullptr;                          // the field that the last key named
  v1::Column* column_ = nullptr;                         // or the column
  int rows_ = 0;                                         // that have ended
  int cells_ = 0;                                        // of this row
  std::vector<int> last_rows_;                           // in which each column had a cell
  std::unordered_map<std::string_view, int> positions_;  // only once keys come in another order
};

// `index` is that of a repeated field's element.
bool AppendJsonValue(const google::protobuf::Message& message, const FieldDescriptor* field,
                     int index, std::string& json) {
  const google::protobuf::Reflection& in = *message.GetReflection();
  const bool many = field->is_repeated();
  const auto out = std::back_inserter(json);
  if (field->type() == FieldDescriptor::TYPE_DOUBLE) {
    const double value =
        many ? in.GetRepeatedDouble(message, field, index) : in.GetDouble(message, field);
    fmt::format_to(out, FMT_COMPILE("{}"), value);
    return std::isfinite(value);
  }
  if (field->type() == FieldDescriptor::TYPE_STRING) {
    const std::string text =
        many ? in.GetRepeatedString(message, field, index) : in.GetString(message, field);
    json.append(1, '"').append(text).append(1, '"');
    return std::ranges::all_of(text, [](char c) {
      return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '<' && c != '>';
    });
  }
  if (many) return false;
  if (field->type() == FieldDescriptor::TYPE_UINT64) {
    fmt::format_to(out, FMT_COMPILE("\"{}\""), in.GetUInt64(message, field));
    return true;
  }
  if (field->type() != FieldDescriptor::TYPE_UINT32) return false;
  fmt::format_to(out, FMT_COMPILE("{}"), in.GetUInt32(message, field));
  return true;
}

}  // namespace

bool ParsePlainRequest(std::string_view json, v1::PredictRequest* request) {
  PlainRequestReader reader(request);
  rapidjson::MemoryStream bytes(json.data(), json.size());
  rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> text(bytes);
  // It takes a null byte for the end.
  return !rapidjson::Reader()
              .Parse<rapidjson::kParseNumbersAsStringsFlag>(text, reader)
              .IsError() &&
         text.Tell() == json.size();
}

std::optional<std::string> FlatMessageToJson(const google::protobuf::Message& message) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  std::string json = "{";
  for (const FieldDescriptor* field : fields) {
    const bool many = field->is_repeated();
    json.append(json.size() > 1 ? ",\"" : "\"").append(field->json_name());
    json.append(many ? "\":[" : "\":");
    const int count = many ? message.GetReflection()->FieldSize(message, field) : 1;
    for (int index = 0; index < count; ++index) {
      if (index > 0) json += ',';
      if (!AppendJsonValue(message, field, index, json)) return std::nullopt;
    }
    if (many) json += ']';
  }
  json += '}';
  return json;
}

}  // namespace linserve::server
