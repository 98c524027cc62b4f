#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "core/base/warning.h"
#include "core/data/table.h"
#include "server/registry/version.h"

namespace linserve::server {

// What each model has been asked to predict. After a model's first prediction, counting takes no
// lock, and allocates only for a call with unseen levels.
class PredictionCounts {
 public:
  // Later models share the name "(other)".
  static constexpr size_t kMostModels = 1000;

  struct OfModel {
    std::string name;
    std::atomic<uint64_t> rows = 0;
    std::atomic<uint64_t> missing_values = 0;
    std::atomic<uint64_t> unseen_levels = 0;
  };

  // Counts a table that the version has predicted, with these warnings.
  void Add(const Version& version, const Table& table, const Warnings& warnings);
  std::vector<const OfModel*> All() const;

 private:
  // The slot that holds the name, or the empty one where it belongs.
  std::atomic<OfModel*>& SlotOf(const std::string& name);
  OfModel& CountsOf(const std::string& name);

  std::array<std::atomic<OfModel*>, 2048> slots_{};  // open addressing; none is ever emptied
  std::atomic<OfModel*> other_ = nullptr;            // set once the names are used up
  mutable std::mutex mutex_;                         // for adding and listing
  std::deque<OfModel> models_;
};

}  // namespace linserve::server
