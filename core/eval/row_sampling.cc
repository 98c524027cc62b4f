#include "core/eval/row_sampling.h"

#include <algorithm>
#include <utility>

#include "core/data/binding.h"
#include "core/data/row_hash.h"
#include "core/data/spelling.h"
#include "core/model/roles.h"

namespace linserve {

RowSampling::RowSampling(const SamplingOptions& options, const std::vector<const Spec*>& specs)
    : options_(options), weight_column_(options.weight_column), meaning_(options.weights_are) {
  const auto weighted =
      std::ranges::find_if(specs, [](const Spec* spec) { return !spec->weight_column.empty(); });
  const Spec& weigher = weighted == specs.end() ? *specs.front() : **weighted;
  if (meaning_ == WeightMeaning::kUnspecified) meaning_ = MeaningOfWeights(weigher);
  if (options.plain_rows) return;
  if (weight_column_.empty()) weight_column_ = weigher.weight_column;
  for (const Spec* spec : specs) {
    if (group_columns_.empty()) group_columns_ = GroupColumnsOf(*spec);
  }
}

std::vector<std::string> RowSampling::Columns() const {
  std::vector<std::string> columns = group_columns_;
  if (!weight_column_.empty()) columns.push_back(weight_column_);
  return columns;
}

bool RowSampling::Lacks(const Table& table, const std::string& column, const char* role,
                        const char* effect) {
  if (column.empty() || table.Find(column) != nullptr) return false;
  Warning warning{WarningReason::kPlainRows,
                  fmt::format("rows lack column {}, which held training's {}, so {}",
                              Quoted(column), role, effect),
                  {column}};
  if (std::ranges::count(warnings_, warning.message, &Warning::message) == 0)
    warnings_.push_back(std::move(warning));
  return true;
}

absl::StatusOr<RowSampling::Rows> RowSampling::Read(const Table& table) {
  const auto lacks_groups = [&](const std::string& column) {
    return Lacks(table, column, "groups", "the intervals do not allow for those");
  };
  const bool unweighted =
      options_.weight_column.empty() && Lacks(table, weight_column_, "weights", "each weighs 1");
  if (rows_ == 0) {
    std::erase_if(group_columns_, lacks_groups);
    if (unweighted) weight_column_.clear();
  }
  if (weight_column_.empty() && options_.weights_are != WeightMeaning::kUnspecified) {
    return InvalidArgument(
        "the weights are given a meaning, but the rows have none: name their column");
  }
  Rows rows;
  ASSIGN_OR_RETURN(rows.weights, ReadWeights(table, unweighted ? "" : weight_column_));
  for (size_t way = 0; way < group_columns_.size(); ++way) {
    const std::string& name = group_columns_[way];
    const std::vector<uint64_t> keys = lacks_groups(name)
                                           ? std::vector<uint64_t>()
                                           : HashRows({table.Find(name), 1}, table.rows());
    rows.groups.resize(table.rows());
    for (size_t row = 0; row < table.rows(); ++row) {
      rows.groups[row][way] = rows.groups[row][1] =
          keys.empty() ? MixBits(2 * (rows_ + row) + way) : keys[row];
    }
  }
  rows_ += table.rows();
  return rows;
}

}  // namespace linserve
