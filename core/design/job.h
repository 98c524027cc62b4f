#pragma once

#include <vector>

#include "core/design/context.h"
#include "core/design/progress_meter.h"
#include "core/linalg/watch.h"
#include "core/model/model.h"
#include "core/model/readout.h"
#include "core/prepare/training_data.h"

namespace linserve {

// What every step of one training run shares.
struct Job {
  // Resolves the spec's loss, weights and solver, and applies its class weights. A worker of a
  // distributed fit is given the scale of the targets.
  Job(TrainingData training_data, const TrainContext& train_context,
      std::optional<double> given_scale = {});

  const Spec& spec() const { return data.spec; }
  bool classifies() const { return data.spec.task == Task::kClassification; }
  const Family& family() const { return readout.family(); }
  const Link& link() const { return readout.link(); }
  size_t outputs() const { return classifies() ? link().outputs() : spec().targets.size(); }

  // Fixes a parameter of the loss that was left to be estimated from the residuals.
  void SetLossParameter(double value);

  // Changes the link of a regression with the squared loss.
  void SetLink(LinkKind link, std::vector<double> bounds);
  // How many observations each of these rows is: its weight if that is a frequency, else one.
  Vector CountsOf(std::span<const uint32_t> some) const;
  // kCancelled once the caller has given up.
  absl::Status Alive() const;
  // Resizes a claim, with room for `passing` bytes more. A refusal gives the count of features.
  absl::Status Reserve(MemoryClaim& claim, size_t features, double bytes, double passing = 0) const;
  // The same for passing memory alone.
  absl::Status Require(size_t features, double passing) const;

  TrainingData data;
  const TrainContext& context;
  mutable ProgressMeter progress;
  mutable Watch watch;
  size_t rows = data.active.size();  // in distributed training, the count over all workers
  Readout readout;                   // with neither calibration nor a decision rule
  // Every row's, as the loss takes them: with class weights, and with targets times `target_scale`.
  // A classifier's targets are still positions among the classes.
  Responses responses;
  // A power of two that least squares multiplies its targets by, so that their squares stay finite.
  double target_scale = 1;
  bool estimated_parameter = false;  // whether SetLossParameter has run
};

}  // namespace linserve
