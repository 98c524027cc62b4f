#include "server/http/quick_json.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include <fmt/compile.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace linserve::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Value;

// Hears the parser's events. Any that returns false ends the parse.
class PlainRequestReader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit PlainRequestReader(v1::PredictRequest* request) : request_(request) {}

  bool null() override {
    return Set([](Value& value) { value.set_null_value(google::protobuf::NULL_VALUE); });
  }
  bool boolean(bool truth) override {
    return Set([&](Value& value) { value.set_bool_value(truth); });
  }
  bool number_integer(int64_t number) override { return Number(static_cast<double>(number)); }
  bool number_unsigned(uint64_t number) override { return Number(static_cast<double>(number)); }
  bool number_float(double number, const std::string& /*text*/) override { return Number(number); }
  bool string(std::string& text) override {
    if (text_ == nullptr) return Set([&](Value& value) { value.set_string_value(text); });
    *std::exchange(text_, nullptr) = text;
    return true;
  }

  bool start_object(size_t /*size*/) override {
    if (!std::exchange(begun_, true)) return true;
    // Only a row is an object.
    return lists_.size() == 1 && row_ == nullptr &&
           Set([&](Value& value) { row_ = value.mutable_struct_value(); });
  }
  bool key(std::string& name) override {
    if (row_ != nullptr) {
      cell_ = &(*row_->mutable_fields())[name];
      return cell_->kind_case() == Value::KIND_NOT_SET;
    }
    if (name == "model") text_ = request_->mutable_model();
    if (name == "routingKey" || name == "routing_key") text_ = request_->mutable_routing_key();
    return text_ != nullptr ? text_->empty() : name == "rows" && !request_->has_rows();
  }
  bool end_object() override {
    row_ = nullptr;
    return true;
  }

  bool start_array(size_t /*size*/) override {
    if (!begun_ || text_ != nullptr) return false;
    if (!lists_.empty())
      return Set([&](Value& value) { lists_.push_back(value.mutable_list_value()); });
    lists_.push_back(request_->mutable_rows());
    return true;
  }
  bool end_array() override {
    lists_.pop_back();
    return true;
  }

  bool binary(binary_t& /*bytes*/) override { return false; }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  // Protobuf has rules of its own for whole numbers that a double may not hold.
  bool Number(double number) {
    return std::abs(number) < 0x1p53 && Set([&](Value& value) { value.set_number_value(number); });
  }

  // Fills the cell that the last key named, or else one more element of the innermost list.
  template <typename Fill>
  bool Set(const Fill& fill) {
    if (lists_.empty()) return false;
    fill(cell_ != nullptr ? *std::exchange(cell_, nullptr) : *lists_.back()->add_values());
    return true;
  }

  v1::PredictRequest* request_;
  bool begun_ = false;
  std::string* text_ = nullptr;  // the field that the last key named
  std::vector<google::protobuf::ListValue*> lists_;
  google::protobuf::Struct* row_ = nullptr;
  Value* cell_ = nullptr;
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
  return nlohmann::json::sax_parse(json, &reader);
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
