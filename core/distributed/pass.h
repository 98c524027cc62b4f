#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/distributed/survey.h"
#include "core/features/feature_set.h"
#include "core/features/table_summary.h"
#include "core/train/train.h"

// What a fit asks of rows that are in other processes, and the sums that come back.
namespace linserve {

// Each kind says what its sum holds. X is the design, Y its targets and D its row weights, and
// coefficients are laid out feature after feature.
enum class PassKind {
  kSurvey = 1,        // a survey
  kSummary,           // a summary
  kMoments,           // weight, rows, and the means and deviations of the features and responses
  kLoss,              // the loss, its gradient and the part of its Hessian that is asked for
  kHessianProduct,    // as Objective's, with no penalty
  kScoreChanges,      // as Objective's
  kCrossProducts,     // [X Y]'D[X Y]
  kTriangle,          // the sum of D, and the triangle of the same
  kResiduals,         // X'D(Y - XW), and the sums of squares
  kValidationErrors,  // the ErrorSums of the rows fitted, and of those held out
  kFitTotals,         // the FitTotals: their sums and their levels, and then one fit's loss
  kSandwich,          // one fit's SandwichSums: their middle and their influence
  kSample,            // nothing but its sample
};

enum class HessianPart { kNone, kDiagonal, kBlocks, kJoint };

// A pass is complete in itself, so the processes that run it keep nothing between passes.
struct Pass {
  PassKind kind = PassKind::kSurvey;
  Spec spec;  // after the survey: resolved, with every class weight given

  Schema schema;
  std::vector<std::string> classes;
  bool numeric_classes = false;
  double target_scale = 1;
  // Each row or group draws a number from 0 to 1, and is held out if that lies in this range.
  double held_from = 0;
  double held_to = 0;
  // The rows that draw less than this come back with the sum, as they came.
  double sample_share = 0;

  // From kMoments on.
  FeatureSet features;

  // From kLoss on.
  std::vector<double> centers;
  std::vector<double> scales;
  double total_weight = 0;
  // Of one fit, which is a column of Y, or for residuals and errors of all. With them, cross
  // products and triangles take the curvature of one of the fit's outputs for D.
  std::vector<double> coefficients;
  // A step, or for kFitTotals the constant model's scores, or for kSandwich Covariance::whole().
  std::vector<double> direction;
  size_t fit = 0;
  size_t output = 0;
  HessianPart hessian = HessianPart::kNone;
  bool with_targets = false;             // for cross products and triangles
  std::vector<uint32_t> unseen_classes;  // their held-out rows are not scored

  // Whether it reads the rows as they came, with no schema.
  bool untyped() const { return kind == PassKind::kSurvey || kind == PassKind::kSample; }
  size_t width() const { return centers.size() + (spec.features.intercept == false ? 0 : 1); }
  bool softmax() const { return spec.loss.multiclass == Multiclass::kSoftmax; }
  size_t outputs_per_fit() const { return softmax() ? classes.size() : 1; }
  // The outputs of one fit that have estimates.
  size_t contrasts() const { return softmax() ? classes.size() - 1 : 1; }
  size_t fits() const;
  // The size of its sum's `numbers`. It may be too large for an integer.
  double SumSize() const;
  // Whether so many rows, whose cells take `bytes`, are best summed together with later ones. A
  // large sum takes longer to clear and to merge than a few rows take to add.
  bool WantsMoreRows(size_t rows, size_t bytes) const;
};

// The sum of a pass over some rows. Without rows it holds nothing.
struct PassSum {
  uint64_t rows = 0;  // that were read, whether or not they took part
  Survey survey;
  TableSummary summary;
  std::vector<double> numbers;
  std::vector<Table> sample;  // in the order of the rows

  // What it holds, roughly.
  size_t Bytes() const;
};

// What its cells take, roughly.
size_t BytesOf(const Table& table);

// Refuses by name what needs the rows in one place.
absl::Status CheckDistributable(const Spec& spec);

// Passes and sums travel through clients, so each must be checked before any other use.
absl::Status CheckPass(const Pass& pass, const Limits& limits);
absl::Status CheckSum(const Pass& pass, const PassSum& sum);

// The sum over a table. `partition` and the table's first row tell its rows from all others.
absl::StatusOr<PassSum> SumRows(const Pass& pass, const Table& table, uint64_t partition,
                                const TrainContext& context);

absl::Status MergeSums(const Pass& pass, PassSum& sum, PassSum other, const TrainContext& context);

}  // namespace linserve
