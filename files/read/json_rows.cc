#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "files/read/rows.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

// One object as pairs of key and cell text. A nested key is "outer.inner", and a list is one cell.
class FlatObject : public nlohmann::json_sax<nlohmann::json> {
 public:
  struct Member {
    std::string key;
    std::string text;
  };

  explicit FlatObject(const Input& input) : input_(input) {}

  // Returns what is wrong with the line, or nothing.
  std::string Parse(std::string_view line) {
    used_ = lists_ = 0;
    prefixes_.clear();
    key_.clear();
    fault_.clear();
    if (!line.starts_with('{')) return "it does not start with {";
    nlohmann::json::sax_parse(line, this);
    return fault_;
  }
  std::span<const Member> members() const { return {members_.data(), used_}; }

  bool null() override { return Add(lists_ > 0 ? "NaN" : ""); }
  bool boolean(bool value) override { return Add(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return Add(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return Add(std::to_string(value)); }
  bool number_float(number_float_t, const string_t& text) override { return Add(text); }
  bool string(string_t& value) override { return Add(Trim(value)); }
  bool binary(binary_t&) override { return false; }
  bool start_array(size_t) override {
    Add("[");
    ++lists_;
    return true;
  }
  bool end_array() override {
    members_[used_ - 1].text += ']';
    --lists_;
    return true;
  }
  bool start_object(size_t) override {
    constexpr size_t kMaxDepth = 16;
    if (prefixes_.size() == kMaxDepth) fault_ = "its objects are nested too deeply";
    prefixes_.push_back(prefixes_.empty() ? "" : key_ + ".");
    return fault_.empty();
  }
  bool key(string_t& name) override {
    key_.assign(prefixes_.back()).append(Trim(name));
    constexpr size_t kMaxKeyBytes = 1024;
    if (key_.size() > kMaxKeyBytes) fault_ = "a key is longer than 1024 bytes";
    return fault_.empty();
  }
  bool end_object() override {
    prefixes_.pop_back();
    return true;
  }
  bool parse_error(size_t position, const std::string&, const nlohmann::json::exception&) override {
    fault_ = fmt::format("it goes wrong at character {}", position);
    return false;
  }

 private:
  bool Add(std::string_view text) {
    if (lists_ > 0) {
      std::string& list = members_[used_ - 1].text;
      list.append(list.ends_with('[') ? "" : ", ").append(text);
      return true;
    }
    if (used_ == members_.size()) {
      input_.RequireWidth(used_ + 1, input_.line() - 1);
      input_.Hold(sizeof(Member) + key_.size());
      members_.emplace_back();
    }
    Member& member = members_[used_++];
    member.key = key_;
    // A member that once held a long text must not keep its memory.
    if (member.text.capacity() > 2 * text.size() + 64) std::string().swap(member.text);
    member.text = text;
    return true;
  }

  const Input& input_;
  std::vector<Member> members_;  // reused from line to line
  size_t used_ = 0;
  size_t lists_ = 0;
  std::vector<std::string> prefixes_;
  std::string key_;
  std::string fault_;
};

// Python writes NaN and Infinity bare, which JSON does not allow. This puts them in quotes.
std::string QuoteNonFinite(std::string_view line) {
  std::string quoted;
  bool in_string = false;
  while (!line.empty()) {
    std::string_view piece = line.substr(0, in_string && line.front() == '\\' ? 2 : 1);
    const char* mark = "";
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !line.starts_with(word)) continue;
      piece = word;
      mark = "\"";
    }
    if (piece == "\"") in_string = !in_string;
    quoted.append(mark).append(piece).append(mark);
    line.remove_prefix(piece.size());
  }
  return quoted;
}

class JsonRows : public Rows {
 public:
  // The columns are the keys that the sample holds, in order of appearance.
  JsonRows(Input& input, const ReadOptions& options) : input_(input), options_(options) {
    header_.format = FileFormat::kJsonLines;
    for (size_t bytes = 0; bytes < options.block_bytes && NextObject(); bytes += line_bytes_) {
      for (const auto& member : object_.members()) {
        if (positions_.emplace(member.key, positions_.size()).second) {
          header_.names.push_back(member.key);
        }
      }
      input.RequireWidth(positions_.size(), input.line() - 1);
    }
    input.Rewind();
  }

  std::optional<Row> Next() override {
    if (!NextObject()) return std::nullopt;
    const int64_t line = input_.line() - 1;
    cells_.assign(header_.names.size(), std::string_view());
    for (const auto& [key, text] : object_.members()) {
      const auto position = positions_.find(key);
      if (position == positions_.end()) {
        if (!options_.refuse_late_keys || text.empty()) continue;
        Fail("{}: the key {} is new here. Give it in the first line too, as null.",
             input_.Where(line), Quoted(key));
      }
      std::string_view& cell = cells_[position->second];
      if (cell.data() != nullptr) {
        Fail("{}: the key {} comes twice", input_.Where(line), Quoted(key));
      }
      cell = text;
    }
    return Row{line, line_bytes_, cells_};
  }

 private:
  bool NextObject() {
    const auto line = NextFilledLine(input_, options_);
    if (!line) return false;
    line_bytes_ = line->size();
    const std::string fault = object_.Parse(*line);
    if (fault.empty() || object_.Parse(QuoteNonFinite(*line)).empty()) return true;
    const int64_t number = input_.line() - 1;
    Fail(Flaw("{}: this is not one JSON object: {}", input_.Where(number), fault)
             .Try("leave out a line that is not data", FileOption("ignore_lines"),
                  std::to_string(number)));
  }

  Input& input_;
  const ReadOptions& options_;
  FlatObject object_{input_};
  size_t line_bytes_ = 0;
  std::unordered_map<std::string, size_t> positions_;
  std::vector<std::string_view> cells_;
};

}  // namespace

std::unique_ptr<Rows> OpenJsonRows(Input& input, const ReadOptions& options) {
  return std::make_unique<JsonRows>(input, options);
}

}  // namespace linserve::files
