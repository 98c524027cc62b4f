#include "core/distributed/cluster.h"

namespace linserve {

std::unique_ptr<Cluster> Cluster::OfTables(std::vector<Table> tables, TrainContext context) {
  uint64_t rows = 0;
  uint64_t bytes = 0;
  for (const Table& table : tables) {
    rows += table.rows();
    bytes += BytesOf(table);
  }
  auto run = [tables = std::move(tables),
              context = std::move(context)](const Pass& pass) -> absl::StatusOr<PassSum> {
    PassSum total;
    for (const Table& table : tables) {
      ASSIGN_OR_RETURN(PassSum sum, SumRows(pass, table, 0, context));
      RETURN_IF_ERROR(MergeSums(pass, total, std::move(sum), context));
    }
    return total;
  };
  return std::make_unique<Cluster>(std::move(run), rows, bytes);
}

absl::StatusOr<PassSum> Cluster::Run(const Pass& pass) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(status_);
  const bool totals = pass.kind == PassKind::kFitTotals;
  if (totals && totals_ && totals_->first == pass.coefficients) return totals_->second;
  absl::StatusOr<PassSum> sum = run_(pass);
  if (sum.ok() && sum->rows != rows_) {
    sum = InvalidArgument(
        "a pass read {} rows, but the first read {}; the rows must be the same in every pass",
        sum->rows, rows_);
  }
  status_ = sum.status();
  failed_ = !sum.ok();
  if (totals && sum.ok()) totals_ = {pass.coefficients, *sum};
  return sum;
}

void Cluster::Fail(const absl::Status& error) {
  const std::lock_guard lock(mutex_);
  status_.Update(error);
  failed_ = true;
}

std::vector<double> Cluster::Numbers(const Pass& pass) {
  absl::StatusOr<PassSum> sum = Run(pass);
  if (sum.ok()) return std::move(sum->numbers);
  return std::vector<double>(static_cast<size_t>(pass.SumSize()));
}

}  // namespace linserve
