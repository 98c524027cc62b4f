#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/data/schema.h"
#include "core/data/table.h"

namespace linserve {

// Reads the columns of one table as the types that a model needs. Missing markers become missing
// cells, a column with only missing cells converts to any type, and cells that need no change are
// shared. An error names the column and the row.
class Converter {
 public:
  // `markers` must outlive the converter.
  Converter(const Table& table, std::span<const std::string> markers);

  // Numbers may still be infinite: see CheckFinite.
  absl::StatusOr<Numbers> ToNumbers(const Column& column) const;
  // Numbers become their shortest form, as do strings that spell one if `numeric`.
  absl::StatusOr<Strings> ToStrings(const Column& column, bool numeric) const;
  absl::StatusOr<Integers> ToTimestamps(const Column& column) const;
  // One of the above, or for a vector its cells as they are, if they have the width.
  absl::StatusOr<Cells> To(const InputColumn& input, const Column& column) const;

  size_t RowNumber(size_t row) const { return numbering_.RowNumber(row); }

  // Refuses an infinite number or dense element, and a sparse value that is not finite.
  absl::Status CheckFinite(const Column& column) const;

 private:
  bool IsMarker(const std::string& text) const;
  bool IsMarker(double value) const;
  absl::StatusOr<Numbers> ParseNumbers(const std::string& name, const Strings& cells) const;
  absl::StatusOr<Integers> ParseTimestamps(const std::string& name, const Strings& cells) const;
  Strings Respell(const Strings& cells, bool numeric) const;
  Strings SpellIntegers(const Integers& cells, bool numeric) const;
  absl::StatusOr<Cells> ToVectors(const InputColumn& input, const Column& column) const;

  size_t rows_;
  Table numbering_;  // without columns
  std::span<const std::string> markers_;
  std::vector<double> number_markers_;
};

// Binds timestamps to a zone, in which it reads those that came without one. A null zone changes
// nothing.
Integers InZone(Integers times, std::shared_ptr<const TimeZone> zone);

// Whether the cells are numbers or integers, and so sort by value as levels or labels.
bool HoldsNumbers(const Column& column);

// Whether the row's cell, or an element of its dense vector, is missing.
bool IsMissing(const Cells& cells, size_t row);

}  // namespace linserve
