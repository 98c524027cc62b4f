#include "server/http/key_order.h"

#include <cstdint>
#include <utility>

#include <nlohmann/json.hpp>

namespace linserve::server {
namespace {

// Hears the parser's events. Any that returns false ends the parse.
class KeyOrderReader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  std::vector<std::string> TakeKeys() { return std::move(keys_); }

  bool start_object(size_t /*size*/) override {
    ++depth_;
    return true;
  }
  bool key(std::string& name) override {
    if (depth_ == 1) in_rows_ = name == "rows";
    if (!in_row()) return true;
    if (rows_ == 0) keys_.push_back(name);
    return position_ < keys_.size() && keys_[position_++] == name;
  }
  bool end_object() override {
    if (in_row()) {
      ++rows_;
      position_ = 0;
    }
    --depth_;
    return true;
  }

  bool null() override { return true; }
  bool boolean(bool /*truth*/) override { return true; }
  bool number_integer(int64_t /*number*/) override { return true; }
  bool number_unsigned(uint64_t /*number*/) override { return true; }
  bool number_float(double /*number*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*text*/) override { return true; }
  bool start_array(size_t /*size*/) override { return true; }
  bool end_array() override { return true; }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  bool in_row() const { return in_rows_ && depth_ == 2; }

  std::vector<std::string> keys_;  // of the first row
  size_t depth_ = 0;               // in objects
  bool in_rows_ = false;
  size_t rows_ = 0;      // that have ended
  size_t position_ = 0;  // of the next key in this row
};

}  // namespace

std::vector<std::string> KeyOrderOfRows(std::string_view json) {
  KeyOrderReader reader;
  return nlohmann::json::sax_parse(json, &reader) ? reader.TakeKeys() : std::vector<std::string>();
}

}  // namespace linserve::server
