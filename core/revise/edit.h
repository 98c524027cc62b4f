#pragma once

#include <string>
#include <vector>

#include "core/design/job.h"
#include "core/revise/overrides.h"

namespace linserve {

// What an edit did, as the API's Edit records it.
struct EditRecord {
  std::vector<std::string> dropped_terms;
  std::vector<ChangedEffect> changes;
  size_t change_count = 0;
  std::vector<double> intercept_shifts;
  size_t rows = 0;
  std::string metric;
  double error_before = 0;
  double error_after = 0;
};

// An edit of a model, in two steps, so that a wrong one is refused before any row is read.
class ModelEdit {
 public:
  // `source` must outlive the edit.
  static absl::StatusOr<ModelEdit> Plan(const Model& source, const EffectFile& effects,
                                        const std::vector<std::string>& dropped_terms);

  // Moves each intercept that was not overridden until these rows' predictions have the total that
  // the source gives them, and measures both models there. `warnings` are about the rows.
  absl::StatusOr<Model> Finish(const Table& table, const TrainContext& context, Warnings& warnings);

  const EditRecord& record() const { return record_; }

 private:
  explicit ModelEdit(const Model& source) : source_(&source), model_(source) {}
  absl::Status Drop(const std::vector<std::string>& names);

  const Model* source_;
  Model model_;
  std::vector<std::optional<double>> intercepts_;
  EditRecord record_;
};

}  // namespace linserve
