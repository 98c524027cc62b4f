#pragma once

#include <vector>

#include "core/design/context.h"
#include "core/linalg/watch.h"
#include "core/model/link.h"
#include "core/model/model.h"
#include "core/prepare/training_data.h"

namespace linserve {

// What every step of one training run shares.
struct Job {
  // Resolves the spec's loss and solver, and applies its class weights.
  Job(TrainingData training_data, const TrainContext& train_context);

  const Spec& spec() const { return data.spec; }
  bool classifies() const { return data.spec.task == Task::kClassification; }
  size_t outputs() const;
  // Whether the loss itself gives probabilities.
  bool has_probabilities() const;
  void Report(Stage stage, size_t step, double fraction) const;
  // kCancelled once the caller has given up.
  absl::Status Alive() const;
  // Asks for the memory of a fit with this many features. Zero bytes ask for nothing.
  absl::Status Reserve(size_t features, double bytes) const;

  TrainingData data;
  const TrainContext& context;
  mutable Watch watch;
  size_t rows = data.active.size();  // more, where `data` only stands for the rows
  Link link;
  std::vector<double> weights;  // each row's weight times its class's
  // A power of two that regression targets are multiplied by, so that their squares stay finite.
  double target_scale = 1;
};

}  // namespace linserve
