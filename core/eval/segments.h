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

#include "core/eval/task_tally.h"

namespace linserve {

// An evaluation for each value of one column.
class SegmentTallies {
 public:
  using MakeTally = std::function<std::unique_ptr<TaskTally>()>;

  // The model must outlive the tallies.
  SegmentTallies(const Model& model, std::string column, MakeTally make_tally);

  // Finds the segment of each of the table's `active` rows. It comes before Add.
  absl::Status Assign(const Table& table, std::span<const uint32_t> active);
  // As TaskTally::Add, for a run of that table.
  void Add(const ScoredRows& run, const RunReadings& readings, std::span<const uint32_t> rows,
           const Responses& responses);
  // Fills in the segments and their gaps.
  void Report(EvaluationResult& result);
  size_t bytes() const;

 private:
  struct Part {
    std::unique_ptr<TaskTally> tally;
    size_t rows = 0;
    double weight = 0;
  };
  // No value stands for the missing cells.
  absl::StatusOr<Part*> PartOf(const std::optional<std::string>& value);

  const Model& model_;
  std::string column_;
  MakeTally make_tally_;
  std::map<std::optional<std::string>, Part> parts_;
  std::vector<Part*> part_of_row_;
};

}  // namespace linserve
