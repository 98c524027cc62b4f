#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/distributed/coordinator.h"

namespace linserve {

// Runs passes for solvers, which know no errors. The first error is kept, and cancels the fit.
class Cluster {
 public:
  // Every pass must read `rows`, whose cells take about `bytes`.
  Cluster(RunPass run, uint64_t rows, uint64_t bytes)
      : run_(std::move(run)), rows_(rows), bytes_(bytes) {}

  // One whose rows are these tables, in this process.
  static std::unique_ptr<Cluster> OfTables(std::vector<Table> tables, TrainContext context);

  uint64_t rows() const { return rows_; }
  uint64_t bytes() const { return bytes_; }

  absl::StatusOr<PassSum> Run(const Pass& pass);
  // The numbers of the sum, or zeros after an error.
  std::vector<double> Numbers(const Pass& pass);

  // Keeps the error, unless there already is one.
  void Fail(const absl::Status& error);

  bool failed() const { return failed_; }
  // For use once the fit has ended.
  const absl::Status& status() const { return status_; }

 private:
  const RunPass run_;
  const uint64_t rows_;
  const uint64_t bytes_;
  std::mutex mutex_;
  absl::Status status_;
  // The last totals and their coefficients, which a fit's last pass may have brought already.
  std::optional<std::pair<std::vector<double>, PassSum>> totals_;
  std::atomic<bool> failed_ = false;
};

}  // namespace linserve
