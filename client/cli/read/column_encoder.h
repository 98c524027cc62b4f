#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/read/chunk.h"
#include "client/cli/read/column_plan.h"
#include "client/cli/read/input.h"
#include "client/cli/read/missing.h"

namespace linserve::cli {

// What the encoders of one file share.
struct EncoderContext {
  const Input& input;
  MissingMarkers markers;
  bool zero_based = false;
  std::vector<std::string> warnings;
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
  // What the server would refuse the column for. It joins the faults of a file that is refused
  // here.
  virtual std::string ExpectedRefusal() const { return ""; }

 protected:
  bool IsMissing(std::string_view cell) const;
  // The start of a message about a cell.
  std::string Cite(int64_t line, std::string_view cell) const;
  // Fails because the cell is not `expected`, naming the flags that would settle it.
  [[noreturn]] void Refuse(int64_t line, std::string_view cell, std::string_view expected) const;

  const ColumnPlan plan_;
  EncoderContext& context_;
  ChunkColumn column_;
};

std::unique_ptr<ColumnEncoder> MakeStringEncoder(const ColumnPlan& plan, EncoderContext& context);
std::unique_ptr<ColumnEncoder> MakeVectorEncoder(const ColumnPlan& plan, EncoderContext& context);

}  // namespace linserve::cli
