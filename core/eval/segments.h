#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/eval/balance.h"
#include "core/eval/task_tally.h"
#include "core/features/axis.h"

namespace linserve {

// The bands of a number input: the bins that the spec gave it, or else about training's deciles.
// Any other column has none.
std::optional<Axis> BandsOf(const Model& model, const std::string& column);

// An evaluation for each value of one column, or for each of its bands.
class SegmentTallies {
 public:
  using MakeTally = std::function<std::unique_ptr<TaskTally>()>;

  // The model must outlive the tallies.
  SegmentTallies(const Model& model, const EvaluateOptions& options, std::optional<Axis> bands,
                 MakeTally make_tally);

  // Finds the segment of each of the table's `active` rows. It comes before Add.
  absl::Status Assign(const Table& table, std::span<const uint32_t> active);
  // As TaskTally::Add, for a run of that table.
  void Add(const ScoredRows& run, const RunReadings& readings, std::span<const uint32_t> rows,
           const Responses& responses);
  // Fills in the segments and their gaps.
  void Report(EvaluationResult& result);
  size_t size() const { return parts_.size(); }
  size_t bytes() const;

 private:
  struct Part {
    std::unique_ptr<TaskTally> tally;
    BalanceTally balance;
    int32_t band = 0;
    size_t rows = 0;
    double weight = 0;
  };
  absl::Status AssignBands(const Axis& bands, const Numbers& cells,
                           std::span<const uint32_t> active);
  // No value stands for the missing cells.
  absl::StatusOr<Part*> PartOf(const std::optional<std::string>& value);

  const Model& model_;
  std::string column_;
  WeightMeaning weights_are_;
  std::optional<Axis> bands_;
  MakeTally make_tally_;
  std::map<std::optional<std::string>, Part> parts_;
  std::vector<Part*> part_of_row_;
};

}  // namespace linserve
