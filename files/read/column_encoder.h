#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "files/read/chunk.h"
#include "files/read/column_plan.h"
#include "files/read/column_tally.h"
#include "files/read/input.h"
#include "files/read/missing.h"

namespace linserve::files {

// What the encoders of one file share.
struct EncoderContext {
  const Input& input;
  MissingMarkers markers;
  bool zero_based = false;
  std::vector<Fault> warnings;
  bool refused = false;  // whether any cell was, so that no later chunk is of use
};

// Parses the cells of one column as its plan says. A cell that does not fit is refused, so a column
// never changes its type part way.
class ColumnEncoder {
 public:
  static std::unique_ptr<ColumnEncoder> Make(const ColumnPlan& plan, EncoderContext& context);
  ColumnEncoder(const ColumnPlan& plan, EncoderContext& context);
  virtual ~ColumnEncoder() = default;

  // Returns about how many bytes the cell adds to a message.
  virtual size_t Add(int64_t line, std::string_view cell) = 0;
  // The cells added since the last call.
  virtual ChunkColumn Take();
  // The checks that need the whole column.
  virtual void Finish() {}
  // What training would refuse the column for. It joins the faults of a file that is refused here.
  virtual void ExpectRefusal() {}

  // What was refused. A fault whose cells are all among `named` is left out, and the others' cells
  // are added to those.
  std::vector<Fault> Faults(std::set<std::string>& named) const;
  bool refused() const { return fault_ || !odd_cells_.empty(); }

 protected:
  bool IsMissing(std::string_view cell) const;
  // The start of a message about a cell.
  std::string Cite(int64_t line, std::string_view cell) const;
  // Neither stops the reading, so that one refusal can name all that is wrong. The first keeps the
  // first few distinct cells that are not `expected`, and the second the first other fault.
  void Refuse(int64_t line, std::string_view cell, std::string_view expected);
  void Refuse(Fault fault);
  bool has_fault() const { return fault_.has_value(); }

  static constexpr size_t kMostOddCells = 10;
  const ColumnPlan plan_;
  EncoderContext& context_;
  ChunkColumn column_;
  bool odd_cell_repeats_ = false;  // so that leaving out its line is no remedy

 private:
  std::optional<Fault> fault_;
  std::vector<Witness> odd_cells_;
  std::string expected_;
};

std::unique_ptr<ColumnEncoder> MakeStringEncoder(const ColumnPlan& plan, EncoderContext& context);
std::unique_ptr<ColumnEncoder> MakeVectorEncoder(const ColumnPlan& plan, EncoderContext& context);

}  // namespace linserve::files
