#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/base/finite.h"
#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/schema.h"
#include "core/data/table.h"
#include "core/linalg/feature_block.h"
#include "core/linalg/watch.h"

// A feature map is a struct of fitted state with these members:
//
//     size_t width() const;
//     // What its j-th feature is called and which columns it reads.
//     FeatureLabel Label(size_t j, ColumnNames names) const;
//     // Whether the state is sound and suits the columns.
//     bool Suits(const Schema& columns) const;
//     // What Build allocates.
//     size_t Bytes(const MapInputs& inputs) const;
//     // Appends blocks, `width` wide in all.
//     absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
//
// It knows columns by position: the schema's first, then the derived ones.

namespace linserve {

using ColumnNames = std::span<const std::string>;

struct FeatureLabel {
  std::string name;
  std::vector<size_t> columns;
};

// The rows that maps turn into features.
struct MapInputs {
  const Table& table;
  ColumnNames names;
  std::vector<Column> derived;
  FeatureForm form;
  Warnings* warnings = nullptr;
  UnseenLevels unseen = UnseenLevels::kWarn;
  const Watch* watch = nullptr;
  std::span<const size_t> required;  // as in FeatureState
  std::span<const size_t> closed;

  size_t rows() const { return table.rows(); }
  // What a message calls the row.
  size_t RowNumber(size_t row) const { return table.first_row() + row + 1; }
  const Column& column(size_t position) const {
    const size_t inputs = table.columns().size();
    return position < inputs ? table.columns()[position] : derived[position - inputs];
  }

  // Warns of or refuses what training never saw in a column, as `unseen` and `closed` say.
  absl::Status ReportUnseen(size_t position, const std::string& finding,
                            const std::string& treatment) const;
  // Warns of a missing cell in a column that was complete in training, or refuses a required one.
  absl::Status ReportMissing(size_t position, size_t row) const;

  // kCancelled once the caller has given up. What a map has built by then is of no use.
  absl::Status Alive() const { return StillWanted(watch); }
  // Calls body(begin, end) on runs of rows that cover them all, in parallel where `work_per_row`
  // multiplications make it worth while. It skips those that are left when the caller gives up.
  void ForRowRuns(size_t work_per_row, absl::FunctionRef<void(size_t, size_t)> body) const;
};

bool HasType(const Schema& columns, size_t position, ColumnType type);

}  // namespace linserve
