#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/loss/family.h"
#include "core/model/decision.h"
#include "core/model/link.h"

namespace linserve {

// The errors that training reports and compares candidates by.
enum class ErrorKind { kSquared, kLogLoss, kTrainingLoss, kZeroOne, kDeviance };

// The name of the same figure in an evaluation.
const char* NameOf(ErrorKind kind);

// What a classifier makes of some rows' scores. Matrices are laid out row after row.
struct Classification {
  std::vector<int32_t> labels;
  std::vector<double> log_probabilities;  // rows x classes, or empty where the model has none
  std::vector<double> probabilities;      // the same
  std::vector<double> rank_keys;          // rows x classes: what ranks the classes within a row
};

// Turns scores into labels and errors. Prediction, evaluation, training, validation and distributed
// passes all go through it, so their figures agree.
class Readout {
 public:
  // `spec` is resolved, and a regression has no classes. Without a rule the best class wins.
  Readout(const Spec& spec, std::span<const std::string> classes,
          const std::vector<Calibration>& calibration = {}, DecisionRule rule = {});

  const Family& family() const { return family_; }
  const Link& link() const { return link_; }
  const DecisionRule& rule() const { return rule_; }
  bool classifies() const { return link_.classes > 0; }

  // The family's own deviance or loss, or the log loss where there are probabilities. The
  // perceptron's loss is least for tiny coefficients, so it is judged by its mistakes.
  ErrorKind validation_error() const;

  // `scores` are rows x outputs, row after row, with their offsets.
  Classification Classify(std::span<const double> scores) const;

  // Each row's error: one column for each regressed target, or one for a classifier. `scores` are
  // without offsets. A regression's `responses` are as its loss takes them.
  Matrix Errors(ErrorKind kind, Matrix scores, const Responses& responses) const;

 private:
  // One row's class of the highest score, or of the highest probability after calibration, or the
  // one that the rule picks. `log_probabilities` is read only in the last two cases.
  int32_t Label(std::span<const double> scores, std::span<const double> log_probabilities) const;
  Vector ClassErrors(ErrorKind kind, const Matrix& scores, const Responses& responses) const;

  Family family_;
  Link link_;
  DecisionRule rule_;
  bool calibrated_;
  bool wants_calibration_;
};

}  // namespace linserve
