#include "core/data/conversion.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include "core/base/finite.h"
#include "core/data/spelling.h"

namespace linserve {
namespace {

constexpr double kMissingNumber = std::numeric_limits<double>::quiet_NaN();

const char* KindOfCells(const Cells& cells) {
  if (const auto* integers = std::get_if<Integers>(&cells)) {
    if (integers->kind == Integers::Kind::kTimestamp) return "timestamps";
    return integers->kind == Integers::Kind::kBoolean ? "booleans" : "integers";
  }
  if (std::holds_alternative<Numbers>(cells)) return "numbers";
  return std::holds_alternative<Strings>(cells) ? "strings" : "vectors";
}

// A column of another kind is acceptable only if it says nothing.
absl::Status CheckAllMissing(const Column& column, size_t rows, const char* needed) {
  for (size_t row = 0; row < rows; ++row) {
    if (!IsMissing(column.cells, row)) {
      return Refusal(FaultReason::kColumnType, "column {} holds {}, but {} are needed",
                     Quoted(column.name), KindOfCells(column.cells), needed)
          .In(column.name);
    }
  }
  return absl::OkStatus();
}

Zoning ZoningOf(int32_t offset) {
  if (offset == kNoOffset) return Zoning::kNone;
  return offset == 0 ? Zoning::kUnspecified : Zoning::kOffset;
}

// Codes the rows by their key, which is empty for a missing cell, and spells each key once.
template <typename Key, typename KeyOf, typename Spell>
Strings CodeByKey(size_t rows, const KeyOf& key_of, const Spell& spell) {
  constexpr size_t kKeysInCache = 1 << 15;
  absl::flat_hash_map<Key, int32_t> known;
  std::vector<std::string> dictionary;
  std::vector<int32_t> codes(rows, -1);
  for (size_t row = 0; row < rows; ++row) {
    if (known.size() > kKeysInCache) {
      if (const auto next = key_of(std::min(row + 16, rows - 1))) known.prefetch(*next);
    }
    const std::optional<Key> key = key_of(row);
    if (!key) continue;
    const auto [entry, added] = known.try_emplace(*key, static_cast<int32_t>(dictionary.size()));
    if (added) dictionary.push_back(spell(*key));
    codes[row] = entry->second;
  }
  return {std::move(dictionary), std::move(codes)};
}

template <typename T>
std::optional<size_t> FirstInfinite(const Buffer<T>& values) {
  if (AllFinite(values)) return std::nullopt;
  const T* found = std::find_if(values.begin(), values.end(), [](T x) { return std::isinf(x); });
  return found == values.end() ? std::nullopt : std::optional<size_t>(found - values.begin());
}

std::optional<size_t> FirstInfiniteRow(const Cells& cells) {
  if (const auto* numbers = std::get_if<Numbers>(&cells)) return FirstInfinite(numbers->values);
  if (const auto* dense = std::get_if<DenseVectors>(&cells)) {
    const auto at =
        dense->floats.empty() ? FirstInfinite(dense->doubles) : FirstInfinite(dense->floats);
    if (at) return *at / dense->width;
  }
  if (const auto* sparse = std::get_if<SparseVectors>(&cells)) {
    for (size_t row = 0; row + 1 < sparse->row_starts.size(); ++row) {
      for (size_t i = sparse->row_starts[row]; i < sparse->row_starts[row + 1]; ++i) {
        if (!std::isfinite(sparse->values[i])) return row;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Converter::Converter(const Table& table, std::span<const std::string> markers)
    : rows_(table.rows()), numbering_(table.WithColumns({})), markers_(markers) {
  for (const std::string& marker : markers) {
    const std::optional<double> value = ParseNumber(marker);
    if (value && !std::isnan(*value)) number_markers_.push_back(*value);
  }
}

bool Converter::IsMarker(const std::string& text) const {
  return std::ranges::find(markers_, text) != markers_.end();
}

bool Converter::IsMarker(double value) const {
  return std::ranges::find(number_markers_, value) != number_markers_.end();
}

absl::StatusOr<Numbers> Converter::ToNumbers(const Column& column) const {
  const auto is_marker = [this](double value) { return IsMarker(value); };
  if (const auto* numbers = std::get_if<Numbers>(&column.cells)) {
    if (number_markers_.empty() || std::ranges::none_of(numbers->values, is_marker)) {
      return *numbers;
    }
    std::vector<double> values(numbers->values.begin(), numbers->values.end());
    std::ranges::replace_if(values, is_marker, kMissingNumber);
    return Numbers{std::move(values)};
  }
  if (const auto* strings = std::get_if<Strings>(&column.cells)) {
    return ParseNumbers(column.name, *strings);
  }
  std::vector<double> values(rows_, kMissingNumber);
  const auto* integers = std::get_if<Integers>(&column.cells);
  if (integers == nullptr || integers->kind == Integers::Kind::kTimestamp) {
    RETURN_IF_ERROR(CheckAllMissing(column, rows_, "numbers"));
    return Numbers{std::move(values)};
  }
  for (size_t row = 0; row < rows_; ++row) {
    if (!integers->missing.empty() && integers->missing[row]) continue;
    const auto value = static_cast<double>(integers->values[row]);
    if (integers->kind == Integers::Kind::kBoolean || !IsMarker(value)) values[row] = value;
  }
  return Numbers{std::move(values)};
}

absl::StatusOr<Numbers> Converter::ParseNumbers(const std::string& name,
                                                const Strings& cells) const {
  std::vector<double> values(rows_, kMissingNumber);
  for (size_t row = 0; row < rows_; ++row) {
    if (cells.codes[row] < 0) continue;
    const std::string& text = cells.dictionary[cells.codes[row]];
    if (IsBlank(text) || IsMarker(text)) continue;
    if (const std::optional<double> value = ParseNumber(text)) {
      if (!IsMarker(*value)) values[row] = *value;
    } else if (const std::optional<bool> truth = ParseBoolean(text)) {
      values[row] = *truth ? 1 : 0;
    } else if (!IsUsualMissing(text)) {
      return BadCell(name, RowNumber(row), Quoted(text) + " is not a number");
    }
  }
  return Numbers{std::move(values)};
}

absl::StatusOr<Strings> Converter::ToStrings(const Column& column, bool numeric) const {
  if (const auto* strings = std::get_if<Strings>(&column.cells)) return Respell(*strings, numeric);
  if (const auto* integers = std::get_if<Integers>(&column.cells)) {
    return SpellIntegers(*integers, numeric);
  }
  if (!std::holds_alternative<Numbers>(column.cells)) {
    RETURN_IF_ERROR(CheckAllMissing(column, rows_, "strings or numbers"));
    return Strings{{}, std::vector<int32_t>(rows_, -1)};
  }
  ASSIGN_OR_RETURN(const Numbers numbers, ToNumbers(column));
  RETURN_IF_ERROR(CheckFinite({column.name, numbers}));
  return CodeByKey<double>(
      rows_,
      [&](size_t row) {
        const double value = numbers.values[row];
        return std::isnan(value) ? std::nullopt : std::optional(value);
      },
      [](double value) { return ShortestForm(value); });
}

Strings Converter::Respell(const Strings& cells, bool numeric) const {
  const auto is_marker = [this](const std::string& text) { return IsMarker(text); };
  if (!numeric && (markers_.empty() || std::ranges::none_of(cells.dictionary, is_marker))) {
    return cells;
  }
  std::vector<uint8_t> missing(cells.dictionary.size());
  std::vector<std::string> shortest;
  for (size_t i = 0; i < missing.size(); ++i) {
    const std::string& text = cells.dictionary[i];
    missing[i] = IsMarker(text);
    if (!numeric) continue;
    const std::optional<double> value = ParseNumber(text);
    if (value ? std::isnan(*value) || IsMarker(*value) : IsBlank(text)) missing[i] = 1;
    shortest.push_back(ShortestForm(text));
  }
  std::vector<int32_t> codes(cells.codes.begin(), cells.codes.end());
  std::ranges::replace_if(
      codes, [&](int32_t code) { return code >= 0 && missing[code]; }, -1);
  return {numeric ? Buffer(std::move(shortest)) : cells.dictionary, std::move(codes)};
}

Strings Converter::SpellIntegers(const Integers& cells, bool numeric) const {
  using Kind = Integers::Kind;
  const auto key_of = [&](size_t row) -> std::optional<int64_t> {
    if (!cells.missing.empty() && cells.missing[row]) return std::nullopt;
    const int64_t value = cells.values[row];
    if (cells.kind == Kind::kInteger && IsMarker(static_cast<double>(value))) return std::nullopt;
    return value;
  };
  return CodeByKey<int64_t>(rows_, key_of, [&](int64_t value) -> std::string {
    if (cells.kind == Kind::kBoolean && !numeric) return value != 0 ? "true" : "false";
    if (cells.kind != Kind::kTimestamp) return std::to_string(value);
    return absl::FormatTime("%Y-%m-%d%ET%H:%M:%E*SZ", absl::FromUnixMicros(value),
                            absl::UTCTimeZone());
  });
}

absl::StatusOr<Integers> Converter::ToTimestamps(const Column& column) const {
  const auto* integers = std::get_if<Integers>(&column.cells);
  if (integers != nullptr && integers->kind == Integers::Kind::kTimestamp) return *integers;
  if (const auto* strings = std::get_if<Strings>(&column.cells)) {
    return ParseTimestamps(column.name, *strings);
  }
  RETURN_IF_ERROR(CheckAllMissing(column, rows_, "timestamps or RFC 3339 strings"));
  return Integers{Integers::Kind::kTimestamp, std::vector<int64_t>(rows_),
                  std::vector<uint8_t>(rows_, 1)};
}

absl::StatusOr<Integers> Converter::ParseTimestamps(const std::string& name,
                                                    const Strings& cells) const {
  std::vector<int64_t> values(rows_);
  std::vector<uint8_t> missing(rows_, 1);
  std::vector<int32_t> offsets(rows_);
  Zoning zoning = Zoning::kUnspecified;
  for (size_t row = 0; row < rows_; ++row) {
    if (cells.codes[row] < 0) continue;
    const std::string& text = cells.dictionary[cells.codes[row]];
    if (IsBlank(text) || IsMarker(text) || IsUsualMissing(text)) continue;
    const std::optional<int64_t> value = ParseTimestamp(text);
    if (!value) {
      return BadCell(name, RowNumber(row),
                     Quoted(text) + " is not a time such as 2020-03-04 or 2020-03-04T05:06:07Z");
    }
    values[row] = *value;
    missing[row] = 0;
    offsets[row] = ParseOffset(text).value_or(kNoOffset);
    zoning = std::max(zoning, ZoningOf(offsets[row]));
  }
  return Integers{.kind = Integers::Kind::kTimestamp,
                  .values = std::move(values),
                  .missing = std::move(missing),
                  .zoning = zoning,
                  .offsets = std::move(offsets)};
}

absl::StatusOr<Cells> Converter::ToVectors(const InputColumn& input, const Column& column) const {
  if (const auto* dense = std::get_if<DenseVectors>(&column.cells)) {
    if (dense->width != input.width) {
      return Refusal(FaultReason::kColumnType,
                     "column {} has vectors of width {}, but the model needs {}",
                     Quoted(column.name), dense->width, input.width)
          .In(column.name);
    }
  } else if (!std::holds_alternative<SparseVectors>(column.cells)) {
    RETURN_IF_ERROR(CheckAllMissing(column, rows_, "vectors"));
  }
  return column.cells;
}

absl::StatusOr<Cells> Converter::To(const InputColumn& input, const Column& column) const {
  switch (input.type) {
    case ColumnType::kNumber:
      return ToNumbers(column);
    case ColumnType::kTimestamp: {
      ASSIGN_OR_RETURN(Integers times, ToTimestamps(column));
      return InZone(std::move(times), input.zone);
    }
    case ColumnType::kVector:
      return ToVectors(input, column);
    default:
      return ToStrings(column, input.numeric_levels);
  }
}

absl::Status Converter::CheckFinite(const Column& column) const {
  const std::optional<size_t> row = FirstInfiniteRow(column.cells);
  if (!row) return absl::OkStatus();
  return BadCell(column.name, RowNumber(*row),
                 std::holds_alternative<SparseVectors>(column.cells) ? "a value is infinite or NaN"
                                                                     : "the value is infinite")
      .Try("give a finite number")
      .Try("leave it out");
}

Integers InZone(Integers times, std::shared_ptr<const TimeZone> zone) {
  if (!zone) return times;
  std::vector<int64_t> instants;  // a copy, made once a time needs to change
  for (size_t row = 0; row < times.values.size(); ++row) {
    if (times.OffsetOf(row) != kNoOffset) continue;
    if (instants.empty()) instants.assign(times.values.begin(), times.values.end());
    instants[row] = zone->FromLocal(instants[row]);
  }
  return {.kind = times.kind,
          .values = instants.empty() ? std::move(times.values) : Buffer(std::move(instants)),
          .missing = std::move(times.missing),
          .zoning = Zoning::kOffset,
          .zone = std::move(zone)};
}

bool HoldsNumbers(const Column& column) {
  const auto* integers = std::get_if<Integers>(&column.cells);
  return integers != nullptr ? integers->kind == Integers::Kind::kInteger
                             : std::holds_alternative<Numbers>(column.cells);
}

bool IsMissing(const Cells& cells, size_t row) {
  if (const auto* numbers = std::get_if<Numbers>(&cells)) return std::isnan(numbers->values[row]);
  if (const auto* strings = std::get_if<Strings>(&cells)) return strings->codes[row] < 0;
  if (const auto* integers = std::get_if<Integers>(&cells)) {
    return !integers->missing.empty() && integers->missing[row] != 0;
  }
  const auto* dense = std::get_if<DenseVectors>(&cells);
  if (dense == nullptr) return false;
  const auto has_nan = [&](const auto& values) {
    const std::span elements(values.data() + row * dense->width, dense->width);
    return !AllFinite(elements) &&
           std::ranges::any_of(elements, [](auto x) { return std::isnan(x); });
  };
  return dense->floats.empty() ? has_nan(dense->doubles) : has_nan(dense->floats);
}

}  // namespace linserve
