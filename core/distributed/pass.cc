#include "core/distributed/pass.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "core/diagnose/fit_totals.h"
#include "core/diagnose/sandwich.h"
#include "core/distributed/flat.h"
#include "core/features/feature_map.h"
#include "core/linalg/factorization.h"
#include "core/linalg/moments.h"

namespace linserve {
namespace {

bool IsFinitePositive(double value) { return value > 0 && std::isfinite(value); }

bool HasSoundColumns(const Pass& pass, const Limits& limits) {
  const Spec& spec = pass.spec;
  const auto is_input = [&](const InputColumn& input) {
    const bool vector = input.type == ColumnType::kVector;
    return input.type >= ColumnType::kNumber && input.type <= ColumnType::kVector &&
           (vector ? input.width > 0 && input.width <= limits.features : !input.sparse);
  };
  const bool outputs =
      spec.task == Task::kClassification
          ? pass.classes.size() >= 2 && spec.targets.size() == 1
          : pass.classes.empty() && !pass.softmax() && TraitsOf(spec.loss.kind).regresses;
  return outputs && pass.classes.size() <= limits.classes && spec.loss.kind != LossKind() &&
         IsFinitePositive(pass.target_scale) && !pass.schema.empty() &&
         std::ranges::all_of(pass.schema, is_input);
}

bool HasSoundCoefficientSizes(const Pass& pass) {
  const size_t of_one_fit = pass.width() * pass.outputs_per_fit();
  const bool squares = pass.kind == PassKind::kCrossProducts || pass.kind == PassKind::kTriangle;
  const bool stepping =
      pass.kind == PassKind::kHessianProduct || pass.kind == PassKind::kScoreChanges;
  size_t others = pass.kind == PassKind::kFitTotals ? pass.fits() * pass.outputs_per_fit() : 0;
  if (pass.kind == PassKind::kSandwich) {
    const size_t side = pass.contrasts() * pass.width();
    if (side == 0 || side > pass.direction.size() / side) return false;
    others = (side + pass.contrasts()) * side;
  }
  const bool coefficients = (squares && pass.coefficients.empty()) ||
                            pass.coefficients.size() ==
                                of_one_fit * (pass.kind >= PassKind::kResiduals ? pass.fits() : 1);
  return coefficients && pass.direction.size() == (stepping ? of_one_fit : others) &&
         pass.centers.size() == pass.features.width() && !pass.centers.empty() &&
         pass.scales.size() == pass.centers.size() && IsFinitePositive(pass.total_weight) &&
         pass.fit < pass.fits() && pass.output < pass.outputs_per_fit() &&
         pass.hessian >= HessianPart::kNone && pass.hessian <= HessianPart::kJoint &&
         (pass.softmax() ? pass.kind != PassKind::kResiduals : pass.hessian != HessianPart::kJoint);
}

double HessianSize(const Pass& pass) {
  const double coefficients = static_cast<double>(pass.width()) * pass.outputs_per_fit();
  switch (pass.hessian) {
    case HessianPart::kDiagonal:
      return pass.width() > pass.centers.size() ? 2 * coefficients : coefficients;
    case HessianPart::kBlocks:
      return coefficients * pass.width();
    case HessianPart::kJoint:
      return coefficients * coefficients;
    default:
      return 0;
  }
}

void MergeFlatMoments(std::vector<double>& numbers, const std::vector<double>& other) {
  if (other[0] == 0) return;
  const auto read = [size = static_cast<Index>(numbers.size() / 2 - 1)](const auto& flat) {
    FlatReader reader(flat);
    reader.Take<Vector>(2);
    return Moments{reader.Take<Vector>(size), reader.Take<Vector>(size)};
  };
  const Eigen::Vector2d totals(numbers[0] + other[0], numbers[1] + other[1]);
  Moments moments = read(numbers);
  MergeMoments(moments, read(other), other[0] / totals[0]);
  numbers = Flat(totals, moments.means, moments.deviations);
}

void MergeFlatTriangles(const Pass& pass, std::vector<double>& numbers,
                        const std::vector<double>& other, const Watch& watch) {
  const auto size = static_cast<Index>(pass.width() + (pass.with_targets ? pass.fits() : 0));
  FlatReader a(numbers);
  FlatReader b(other);
  const Vector total = Vector::Constant(1, a.Number() + b.Number());
  numbers = Flat(
      total, MergeTriangles(a.Take<Matrix>(size, 2 * size), b.Take<Matrix>(size, 2 * size), watch));
}

size_t BytesOfCells(const Cells& cells) {
  if (const auto* strings = std::get_if<Strings>(&cells)) {
    size_t bytes = sizeof(int32_t) * strings->codes.size();
    for (const std::string& text : strings->dictionary) bytes += sizeof(std::string) + text.size();
    return bytes;
  }
  if (const auto* dense = std::get_if<DenseVectors>(&cells))
    return sizeof(double) * (dense->doubles.size() + dense->floats.size());
  if (const auto* sparse = std::get_if<SparseVectors>(&cells))
    return sizeof(double) * (sparse->row_starts.size() + 2 * sparse->values.size());
  const auto* numbers = std::get_if<Numbers>(&cells);
  return sizeof(double) *
         (numbers ? numbers->values.size() : std::get<Integers>(cells).values.size());
}

}  // namespace

size_t Pass::fits() const {
  if (classes.empty()) return spec.targets.size();
  return softmax() || classes.size() == 2 ? 1 : classes.size();
}

double Pass::SumSize() const {
  const double columns = width();
  const double square = std::pow(columns + (with_targets ? fits() : 0), 2);
  switch (kind) {
    case PassKind::kMoments:
      return 2.0 *
             (1 + features.width() + (classes.empty() ? spec.targets.size() + 1 : classes.size()));
    case PassKind::kLoss:
      return 1 + columns * outputs_per_fit() + HessianSize(*this);
    case PassKind::kHessianProduct:
      return columns * outputs_per_fit();
    case PassKind::kScoreChanges:
      return 2;
    case PassKind::kCrossProducts:
      return square;
    case PassKind::kTriangle:
      return 1 + 2 * square;
    case PassKind::kResiduals:
      return (columns + 1) * fits();
    case PassKind::kValidationErrors:
      return 8;
    case PassKind::kFitTotals:
      return 1.0 * spec.targets.size() * size_t{FitTotals::kColumns} +
             (HasRatingTable(spec) ? 2 * columns : 0) + 1;
    case PassKind::kSandwich:
      return std::pow(columns * contrasts(), 2) +
             ((columns + 1) * contrasts() + 1) * size_t{SandwichSums::kColumns};
    default:
      return 0;
  }
}

// The rows then take about as much memory as the copies of the sum do.
bool Pass::WantsMoreRows(size_t rows, size_t bytes) const {
  const double row_numbers = features.RowEntries() + 6.0 * fits() * outputs_per_fit();
  return static_cast<double>(bytes) / sizeof(double) + rows * row_numbers < 8 * SumSize();
}

size_t PassSum::Bytes() const {
  size_t bytes = sizeof(double) * numbers.size();
  const auto add = [&](const Tally& tally) {
    for (const auto& entry : tally) bytes += sizeof(entry) + entry.first.size();
  };
  for (const ColumnSurvey& column : survey.columns) {
    add(column.counts);
    add(column.weights);
  }
  for (const ColumnSummary& column : summary.columns) {
    bytes += 2 * sizeof(double) * column.means.size();
    std::ranges::for_each(column.tallies, add);
  }
  for (const Table& table : sample) bytes += BytesOf(table);
  return bytes;
}

size_t BytesOf(const Table& table) {
  size_t bytes = 0;
  for (const Column& column : table.columns()) bytes += BytesOfCells(column.cells);
  return bytes;
}

absl::Status CheckDistributable(const Spec& spec) {
  const auto refuse = [](std::string_view what, std::string_view cure) {
    return InvalidArgument("distributed training does not cover {}; {}", what, cure);
  };
  const Family family(spec.loss);
  if (!family.smooth()) {
    return refuse(fmt::format("the {} loss", family.name),
                  family.regresses ? "use a smooth one, such as huber"
                                   : "use a smooth one, such as the squared hinge");
  }
  if (family.linked_squares() && !spec.features.automatic)
    return refuse("a link without automatic features", "name the poisson or the binomial loss");
  if (spec.features.has_directions()) return refuse("monotone constraints", "train on a sample");
  if (family.needs_parameter()) {
    return family.counts() ? refuse("estimating theta", "give it")
                           : refuse("estimating Huber's delta", "give the delta");
  }
  if (!spec.inference.cluster_column.empty())
    return refuse("clustered standard errors", "train on one server");
  if (!spec.control_columns.empty()) return refuse("controls", "train on one server");
  if (!spec.absorb_columns.empty()) return refuse("absorbed columns", "train on one server");
  if (spec.solver.kind != SolverKind::kUnspecified) {
    return refuse("gradient descent or SGD", "leave the solver unset");
  }
  if (spec.loss.calibrate) return refuse("calibration", "the logistic loss gives probabilities");
  if (spec.validation.method == ValidationMethod::kLeaveOneOut) {
    return refuse("leave-one-out", "use a holdout or k-fold validation");
  }
  if (!spec.validation.time_column.empty()) {
    return refuse("time-ordered folds", "train on the earlier rows and evaluate on the later");
  }
  return absl::OkStatus();
}

absl::Status CheckPass(const Pass& pass, const Limits& limits) {
  RETURN_IF_ERROR(CheckSpec(pass.spec));
  RETURN_IF_ERROR(CheckDistributable(pass.spec));
  if (pass.untyped()) return absl::OkStatus();
  absl::Status damaged = InvalidArgument("the pass is damaged: its parts do not agree");
  if (pass.kind < PassKind::kSurvey || pass.kind > PassKind::kSandwich ||
      !HasSoundColumns(pass, limits)) {
    return damaged;
  }
  if (pass.kind == PassKind::kSummary) return absl::OkStatus();
  if (pass.features.width() > limits.features) {
    return Refusal(FaultReason::kTooManyFeatures, "the pass has {} features, and the limit is {}",
                   pass.features.width(), limits.features);
  }
  return pass.kind == PassKind::kMoments || HasSoundCoefficientSizes(pass) ? absl::OkStatus()
                                                                           : damaged;
}

absl::Status CheckSum(const Pass& pass, const PassSum& sum) {
  if (sum.rows == 0) return absl::OkStatus();
  const std::vector<double>& numbers = sum.numbers;
  bool sound = static_cast<double>(numbers.size()) == pass.SumSize();
  if (pass.kind == PassKind::kSurvey) sound = sound && IsSound(sum.survey);
  if (pass.kind == PassKind::kSummary) {
    sound = sound && IsSound(sum.summary, pass.spec.features, pass.schema);
  }
  if (pass.kind == PassKind::kMoments) {
    sound = sound && numbers[0] >= 0 && numbers[1] >= 0 && numbers[1] <= sum.rows;
  }
  if (!sound) return InvalidArgument("the sum is damaged: it does not have its pass's form");
  // A step that is too long may overflow the loss, and the line search then shortens it.
  if (AllFinite(numbers) || (pass.kind == PassKind::kLoss && numbers[0] == HUGE_VAL)) {
    return absl::OkStatus();
  }
  return InvalidArgument("a sum over the rows is not finite; rescale the target or the weights");
}

absl::Status MergeSums(const Pass& pass, PassSum& sum, PassSum other, const TrainContext& context) {
  if (sum.rows == 0) std::swap(sum, other);
  if (other.rows == 0) return absl::OkStatus();
  sum.rows += other.rows;
  std::ranges::move(other.sample, std::back_inserter(sum.sample));
  if (pass.kind == PassKind::kSurvey) return MergeSurveys(sum.survey, std::move(other.survey));
  if (pass.kind == PassKind::kSummary) {
    MergeSummaries(sum.summary, std::move(other.summary));
  } else if (pass.kind == PassKind::kMoments) {
    MergeFlatMoments(sum.numbers, other.numbers);
  } else if (pass.kind == PassKind::kTriangle) {
    MergeFlatTriangles(pass, sum.numbers, other.numbers, Watch(context.cancelled));
  } else {
    std::ranges::transform(sum.numbers, other.numbers, sum.numbers.begin(), std::plus());
  }
  return absl::OkStatus();
}

}  // namespace linserve
