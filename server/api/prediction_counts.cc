#include "server/api/prediction_counts.h"

#include <algorithm>
#include <cmath>

#include "core/data/binding.h"
#include "core/features/feature_state.h"

namespace linserve::server {
namespace {

// Vectors are left out: reading every element again would cost as much as the prediction.
size_t MissingCellsIn(const Cells& cells) {
  if (const auto* numbers = std::get_if<Numbers>(&cells)) {
    return std::ranges::count_if(numbers->values, [](double x) { return std::isnan(x); });
  }
  if (const auto* strings = std::get_if<Strings>(&cells)) {
    return std::ranges::count(strings->codes, -1);
  }
  const auto* integers = std::get_if<Integers>(&cells);
  return integers == nullptr ? 0 : std::ranges::count(integers->missing, 1);
}

size_t MissingInputCells(const Schema& schema, const Table& table) {
  const auto is_complete = [](const Column& column) { return MissingCellsIn(column.cells) == 0; };
  if (std::ranges::all_of(table.columns(), is_complete)) return 0;
  size_t count = 0;
  for (const InputColumn& input : schema) count += MissingCellsIn(table.Find(input.name)->cells);
  return count;
}

size_t UnseenLevelCells(const Model& model, const Table& table) {
  const absl::StatusOr<Table> inputs =
      BindInputs(table, model.schema, model.spec.inputs.missing_markers);
  if (!inputs.ok()) return 0;
  size_t count = 0;
  const std::vector<const Vocabulary*> levels = model.features.LevelsByColumn();
  for (size_t c = 0; c < model.schema.size(); ++c) {
    if (levels[c] == nullptr) continue;
    const auto& cells = std::get<Strings>(inputs->columns()[c].cells);
    std::vector<int32_t> used(cells.dictionary.size());
    for (const int32_t code : cells.codes) {
      if (code >= 0) ++used[code];
    }
    for (size_t code = 0; code < used.size(); ++code) {
      if (used[code] > 0 && levels[c]->FindLevel(cells.dictionary[code]) == kUnseenLevel)
        count += used[code];
    }
  }
  return count;
}

}  // namespace

void PredictionCounts::Add(const Version& version, const Table& table, const Warnings& warnings) {
  OfModel& counts = CountsOf(version.id.name);
  counts.rows += table.rows();
  if (const size_t missing = MissingInputCells(version.model.schema, table)) {
    counts.missing_values += missing;
  }
  if (std::ranges::count(warnings, WarningReason::kUnseenLevel, &Warning::reason) > 0) {
    counts.unseen_levels += UnseenLevelCells(version.model, table);
  }
}

std::vector<const PredictionCounts::OfModel*> PredictionCounts::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<const OfModel*> all;
  all.reserve(models_.size());
  for (const OfModel& model : models_) all.push_back(&model);
  return all;
}

std::atomic<PredictionCounts::OfModel*>& PredictionCounts::SlotOf(const std::string& name) {
  for (size_t i = std::hash<std::string>()(name);; ++i) {
    std::atomic<OfModel*>& slot = slots_[i % slots_.size()];
    const OfModel* found = slot;
    if (found == nullptr || found->name == name) return slot;
  }
}

PredictionCounts::OfModel& PredictionCounts::CountsOf(const std::string& name) {
  // Without the lock, another name may take an empty slot at any moment.
  if (OfModel* found = SlotOf(name); found != nullptr && found->name == name) return *found;
  if (other_ != nullptr) return *other_;

  const std::lock_guard lock(mutex_);
  std::atomic<OfModel*>& own = SlotOf(name);
  if (own != nullptr) return *own;
  const bool full = models_.size() >= kMostModels;
  std::atomic<OfModel*>& slot = full ? other_ : own;
  if (slot == nullptr) {
    models_.emplace_back().name = full ? "(other)" : name;
    slot = &models_.back();
  }
  return *slot;
}

}  // namespace linserve::server
