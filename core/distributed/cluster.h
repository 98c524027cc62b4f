#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/distributed/coordinator.h"

namespace linserve {

// Runs passes for solvers, which know no errors. The first error is kept, and cancels the fit.
class Cluster {
 public:
  // `run` outlives this. Every pass must read `rows`.
  Cluster(const RunPass& run, uint64_t rows) : run_(run), rows_(rows) {}

  absl::StatusOr<PassSum> Run(const Pass& pass);
  // The numbers of the sum, or zeros after an error.
  std::vector<double> Numbers(const Pass& pass);

  // Keeps the error, unless there already is one.
  void Fail(const absl::Status& error);

  bool failed() const { return failed_; }
  // For use once the fit has ended.
  const absl::Status& status() const { return status_; }

 private:
  const RunPass& run_;
  const uint64_t rows_;
  std::mutex mutex_;
  absl::Status status_;
  // The last totals and their coefficients, which a fit's last pass may have brought already.
  std::optional<std::pair<std::vector<double>, PassSum>> totals_;
  std::atomic<bool> failed_ = false;
};

}  // namespace linserve
