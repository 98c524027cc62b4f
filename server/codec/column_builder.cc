#include "server/codec/column_builder.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <iterator>
#include <limits>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "core/data/spelling.h"
#include "server/codec/growing_array.h"

namespace linserve::server {
namespace {

constexpr double kBlank = std::numeric_limits<double>::quiet_NaN();

// Takes integers too, since a chunk of numbers may happen to hold only whole ones.
class NumbersBuilder : public ColumnBuilder {
 public:
  bool Matches(const Cells& cells) const override { return std::holds_alternative<Numbers>(cells); }
  bool Append(const Cells& cells) override {
    if (const auto* numbers = std::get_if<Numbers>(&cells)) {
      values_.Append(numbers->values);
      return true;
    }
    const auto* integers = std::get_if<Integers>(&cells);
    if (integers == nullptr || integers->kind != Integers::Kind::kInteger) return false;
    double* out = values_.Extend(integers->values.size());
    for (size_t row = 0; row < integers->values.size(); ++row) {
      const bool missing = !integers->missing.empty() && integers->missing[row];
      out[row] = missing ? kBlank : static_cast<double>(integers->values[row]);
    }
    return true;
  }
  void AppendMissing(size_t rows) override { values_.Append(rows, kBlank); }
  size_t bytes() const override { return values_.bytes(); }
  std::span<const std::byte> number_bytes() const override { return values_.AsBytes(); }
  std::string Describe() const override { return "numbers"; }
  Cells Finish() override { return Numbers{values_.Release()}; }

 private:
  GrowingArray<double> values_;
};

class IntegersBuilder : public ColumnBuilder {
 public:
  explicit IntegersBuilder(const Integers& like)
      : kind_(like.kind), zoning_(like.zoning), zone_name_(like.zone_name) {}

  bool Matches(const Cells& cells) const override {
    const auto* integers = std::get_if<Integers>(&cells);
    return integers != nullptr && integers->kind == kind_ && integers->zone_name == zone_name_;
  }
  bool Append(const Cells& cells) override {
    const auto* integers = std::get_if<Integers>(&cells);
    if (integers == nullptr || integers->kind != kind_ || !TakeZone(*integers)) return false;
    if (!integers->missing.empty()) {
      FlagEveryRow();
      missing_.Append(integers->missing);
    }
    values_.Append(integers->values);
    return true;
  }
  void AppendMissing(size_t rows) override {
    FlagEveryRow();
    missing_.Append(rows, 1);
    values_.Append(rows, 0);
    if (offsets_.size() > 0) offsets_.Append(rows, 0);
  }
  size_t bytes() const override { return values_.bytes() + missing_.bytes() + offsets_.bytes(); }
  std::string Describe() const override {
    if (kind_ == Integers::Kind::kBoolean) return "booleans";
    if (kind_ == Integers::Kind::kInteger) return "integers";
    return zone_name_.empty() ? "timestamps" : "timestamps in " + Quoted(zone_name_);
  }
  Cells Finish() override {
    const bool has_missing = std::ranges::find(missing_, 1) != missing_.end();
    if (has_missing) FlagEveryRow();
    return Integers{.kind = kind_,
                    .values = values_.Release(),
                    .missing = has_missing ? missing_.Release() : Buffer<uint8_t>(),
                    .zoning = zoning_,
                    .offsets = offsets_.Release(),
                    .zone_name = zone_name_};
  }

 private:
  void FlagEveryRow() { missing_.Append(values_.size() - missing_.size(), 0); }

  // False if the chunk names another zone. Rows get offsets of their own only once they differ.
  bool TakeZone(const Integers& chunk) {
    if (zone_name_.empty()) zone_name_ = chunk.zone_name;
    if (!chunk.zone_name.empty() && chunk.zone_name != zone_name_) return false;
    const int32_t so_far = zoning_ == Zoning::kNone ? kNoOffset : 0;
    if (offsets_.size() > 0 || !chunk.offsets.empty() || chunk.OffsetOf(0) != so_far) {
      offsets_.Append(values_.size() - offsets_.size(), so_far);
      int32_t* out = offsets_.Extend(chunk.values.size());
      for (size_t row = 0; row < chunk.values.size(); ++row) out[row] = chunk.OffsetOf(row);
    }
    zoning_ = std::max(zoning_, chunk.zoning);
    return true;
  }

  Integers::Kind kind_;
  Zoning zoning_;
  std::string zone_name_;
  GrowingArray<int64_t> values_;
  GrowingArray<uint8_t> missing_;  // ends with the last chunk that had a missing cell
  GrowingArray<int32_t> offsets_;  // one a row, or empty
};

class StringsBuilder : public ColumnBuilder {
 public:
  bool Matches(const Cells& cells) const override { return std::holds_alternative<Strings>(cells); }
  bool Append(const Cells& cells) override {
    const auto* strings = std::get_if<Strings>(&cells);
    if (strings == nullptr) return false;
    std::vector<int32_t> own_codes(strings->dictionary.size(), -1);
    int32_t* out = codes_.Extend(strings->codes.size());
    for (const int32_t code : strings->codes) {
      if (code >= 0 && own_codes[code] < 0) own_codes[code] = Intern(strings->dictionary[code]);
      *out++ = code < 0 ? -1 : own_codes[code];
    }
    return true;
  }
  void AppendMissing(size_t rows) override { codes_.Append(rows, -1); }
  size_t bytes() const override { return codes_.bytes() + dictionary_bytes_; }
  std::string Describe() const override { return "strings"; }
  Cells Finish() override {
    positions_ = {};
    return Strings{std::vector<std::string>(std::make_move_iterator(dictionary_.begin()),
                                            std::make_move_iterator(dictionary_.end())),
                   codes_.Release()};
  }

 private:
  // The string object, its allocation's header, and its slot in a half-full table.
  static constexpr size_t kEntryOverhead = 96;

  int32_t Intern(const std::string& text) {
    if (const auto found = positions_.find(text); found != positions_.end()) return found->second;
    const auto position = static_cast<int32_t>(dictionary_.size());
    positions_.emplace(dictionary_.emplace_back(text), position);
    dictionary_bytes_ += text.size() + kEntryOverhead;
    return position;
  }

  std::deque<std::string> dictionary_;  // a deque never moves the strings that the keys view
  absl::flat_hash_map<std::string_view, int32_t, std::hash<std::string_view>, std::equal_to<>>
      positions_;
  size_t dictionary_bytes_ = 0;
  GrowingArray<int32_t> codes_;
};

class DenseBuilder : public ColumnBuilder {
 public:
  explicit DenseBuilder(const DenseVectors& like)
      : width_(like.width), single_(!like.floats.empty()) {}

  bool Matches(const Cells& cells) const override {
    const auto* dense = std::get_if<DenseVectors>(&cells);
    return dense != nullptr && dense->width == width_ && single_ != dense->floats.empty();
  }
  bool Append(const Cells& cells) override {
    if (!Matches(cells)) return false;
    doubles_.Append(std::get<DenseVectors>(cells).doubles);
    floats_.Append(std::get<DenseVectors>(cells).floats);
    return true;
  }
  void AppendMissing(size_t rows) override {
    if (single_) return floats_.Append(rows * width_, std::numeric_limits<float>::quiet_NaN());
    doubles_.Append(rows * width_, kBlank);
  }
  size_t bytes() const override { return doubles_.bytes() + floats_.bytes(); }
  size_t missing_row_bytes() const override { return width_ * sizeof(double); }
  std::span<const std::byte> number_bytes() const override {
    return single_ ? floats_.AsBytes() : doubles_.AsBytes();
  }
  std::string Describe() const override {
    return fmt::format("vectors of {} {}", width_, single_ ? "floats" : "doubles");
  }
  Cells Finish() override { return DenseVectors{width_, doubles_.Release(), floats_.Release()}; }

 private:
  size_t width_;
  bool single_;
  GrowingArray<double> doubles_;
  GrowingArray<float> floats_;
};

class SparseBuilder : public ColumnBuilder {
 public:
  SparseBuilder() { starts_.Append(1, 0); }

  bool Matches(const Cells& cells) const override {
    return std::holds_alternative<SparseVectors>(cells);
  }
  bool Append(const Cells& cells) override {
    const auto* sparse = std::get_if<SparseVectors>(&cells);
    if (sparse == nullptr) return false;
    width_ = std::max(width_, sparse->width);
    const size_t rows = sparse->row_starts.size() - 1;
    const size_t first = sparse->row_starts[0];
    const size_t entries = sparse->row_starts[rows] - first;
    uint64_t* ends = starts_.Extend(rows);
    for (size_t row = 0; row < rows; ++row) {
      ends[row] = values_.size() + sparse->row_starts[row + 1] - first;
    }
    indices_.Append(sparse->indices.Slice(first, entries));
    values_.Append(sparse->values.Slice(first, entries));
    return true;
  }
  void AppendMissing(size_t rows) override { starts_.Append(rows, values_.size()); }
  size_t bytes() const override { return starts_.bytes() + indices_.bytes() + values_.bytes(); }
  std::string Describe() const override { return "sparse vectors"; }
  Cells Finish() override {
    return SparseVectors{width_, starts_.Release(), indices_.Release(), values_.Release()};
  }

 private:
  size_t width_ = 0;
  GrowingArray<uint64_t> starts_;
  GrowingArray<uint32_t> indices_;
  GrowingArray<double> values_;
};

}  // namespace

std::unique_ptr<ColumnBuilder> ColumnBuilder::For(const Cells& cells) {
  if (const auto* integers = std::get_if<Integers>(&cells)) {
    return std::make_unique<IntegersBuilder>(*integers);
  }
  if (const auto* dense = std::get_if<DenseVectors>(&cells)) {
    return std::make_unique<DenseBuilder>(*dense);
  }
  if (std::holds_alternative<Strings>(cells)) return std::make_unique<StringsBuilder>();
  if (std::holds_alternative<SparseVectors>(cells)) return std::make_unique<SparseBuilder>();
  return std::make_unique<NumbersBuilder>();
}

}  // namespace linserve::server
