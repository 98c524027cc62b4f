#include "client/cli/read/fault_list.h"

#include <fmt/format.h>

#include "client/cli/failure.h"
#include "client/cli/text/names.h"

namespace linserve::cli {
namespace {

constexpr size_t kMostMessages = 12;
constexpr size_t kMostCellsInColumn = 3;
constexpr size_t kMostRefusalsInColumn = 10'000;  // each costs an exception

}  // namespace

void FaultList::AddCell(const std::string& column, std::string_view cell, std::string message) {
  Column& known = columns_[column];
  const bool first = known.refusals++ == 0;
  if (!known.cells.emplace(cell).second) return;
  // Room is kept for the first cell of later columns.
  if (messages_.size() < (first ? kMostMessages : kMostMessages / 2)) {
    Add(std::move(message));
  } else if (first) {
    unexplained_.push_back(column);
  }
}

bool FaultList::IsSettled(const std::string& column) const {
  const auto known = columns_.find(column);
  return known != columns_.end() && (known->second.cells.size() >= kMostCellsInColumn ||
                                     known->second.refusals >= kMostRefusalsInColumn);
}

void FaultList::FailIfAny() const {
  if (empty()) return;
  Fail("{}{}", fmt::join(messages_, "\n  "),
       unexplained_.empty()
           ? ""
           : fmt::format("\n  Cells of {} are refused too.", QuotedList(unexplained_)));
}

}  // namespace linserve::cli
