// Runs one pass over one table, with the same code that a fit in memory runs.

#include <algorithm>
#include <cmath>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/spelling.h"
#include "core/design/design.h"
#include "core/design/row_errors.h"
#include "core/distributed/flat.h"
#include "core/distributed/pass.h"
#include "core/distributed/row_hash.h"
#include "core/linalg/gram.h"
#include "core/solve/local_objective.h"
#include "core/validate/folds.h"

namespace linserve {
namespace {

absl::Status ReadKnownLabels(const Column& target, const Converter& converter, TrainingData& data) {
  ASSIGN_OR_RETURN(const Strings cells, converter.ToStrings(target, data.numeric_classes));
  std::vector<std::optional<size_t>> by_code(cells.dictionary.size());
  for (size_t row = 0; row < data.weights.size(); ++row) {
    const int32_t code = cells.codes[row];
    if (code < 0) data.weights[row] = 0;
    if (data.weights[row] == 0) continue;
    std::optional<size_t>& label = by_code[code];
    if (!label) label = FindLabel(data.classes, data.numeric_classes, cells.dictionary[code]);
    if (!label) {
      return InvalidArgument("the label {} is new: the rows must be the same in every pass",
                             Quoted(cells.dictionary[code]));
    }
    data.targets[row] = static_cast<double>(*label);
  }
  return absl::OkStatus();
}

// The table as the survey resolved it.
absl::StatusOr<TrainingData> ReadPart(const Pass& pass, const Table& table) {
  const Spec& spec = pass.spec;
  const Converter converter(table, spec.inputs.missing_markers);
  const size_t targets = spec.targets.size();
  TrainingData data{spec, pass.schema, {}, pass.classes, pass.numeric_classes};
  ASSIGN_OR_RETURN(data.inputs, BindInputs(table, pass.schema, spec.inputs.missing_markers));
  ASSIGN_OR_RETURN(data.weights, ReadWeights(table, spec.weight_column));
  data.targets.resize(table.rows() * targets);
  for (size_t k = 0; k < targets; ++k) {
    ASSIGN_OR_RETURN(const Column* column, RequireColumn(table, spec.targets[k], "the target"));
    if (!data.classes.empty()) {
      RETURN_IF_ERROR(ReadKnownLabels(*column, converter, data));
      continue;
    }
    ASSIGN_OR_RETURN(const Numbers values, converter.ToNumbers(*column));
    RETURN_IF_ERROR(converter.CheckFinite({column->name, values}));
    for (size_t row = 0; row < table.rows(); ++row) {
      data.targets[row * targets + k] = values.values[row];
      if (std::isnan(values.values[row])) data.weights[row] = 0;
    }
  }
  for (size_t row = 0; row < table.rows(); ++row) {
    if (data.weights[row] > 0) data.active.push_back(row);
  }
  return data;
}

absl::StatusOr<Fold> SplitPart(const Pass& pass, const Job& job, const Table& table,
                               uint64_t partition) {
  if (pass.held_from == pass.held_to) return Fold{job.data.active};
  const ValidationSpec& validation = pass.spec.validation;
  std::vector<uint64_t> groups;
  if (!validation.group_column.empty()) {
    ASSIGN_OR_RETURN(const Column* column,
                     RequireColumn(table, validation.group_column, "the validation groups"));
    groups = HashRows({column, 1}, table.rows());
  }
  Fold fold;
  for (const uint32_t row : job.data.active) {
    const uint64_t key =
        groups.empty() ? MixBits(partition) + table.first_row() + row : groups[row];
    const uint64_t bits = MixBits(key ^ MixBits(~validation.seed));
    const double draw = static_cast<double>(bits >> 11) * 0x1p-53;
    if (draw < pass.held_from || draw >= pass.held_to) {
      fold.training.push_back(row);
    } else if (std::ranges::count(pass.unseen_classes, job.data.targets[row]) == 0) {
      fold.validation.push_back(row);
    }
  }
  return fold;
}

Vector WeightsOf(const Job& job, const std::vector<uint32_t>& rows) {
  return Eigen::Map<const Vector>(job.weights.data(), job.weights.size())(rows);
}

// The classes count as levels, so that their means are their shares.
FeatureBlock TargetBlock(const Job& job) {
  std::vector<double> values = job.data.targets;
  if (job.classifies()) {
    return CategoricalBlock{job.link.classes, std::vector<int32_t>(values.begin(), values.end())};
  }
  for (double& value : values) value *= job.target_scale;
  return DenseBlock{job.spec().targets.size(), std::move(values), {}, /*row_major=*/true};
}

std::vector<double> SumMoments(const Job& job, std::vector<FeatureBlock> blocks,
                               const std::vector<uint32_t>& rows) {
  blocks.push_back(TargetBlock(job));
  const Vector weights = WeightsOf(job, rows);
  const Eigen::Vector2d totals(weights.sum(), static_cast<double>(rows.size()));
  const Moments moments =
      FeatureMoments(DesignMatrix(blocks, rows, false, job.watch), weights / totals[0]);
  return Flat(totals, moments.means, moments.deviations);
}

// The passes of a solver, over the rows of one table.
class PartProblem {
 public:
  PartProblem(const Pass& pass, const Job& job, const std::vector<FeatureBlock>& blocks,
              const Fold& fold)
      : pass_(pass),
        job_(job),
        fold_(fold),
        x_(DesignMatrix(blocks, fold.training, pass.width() > pass.centers.size(), job.watch)
               .Scaled(FlatReader(pass.centers).Take<Vector>(pass.centers.size()),
                       FlatReader(pass.scales).Take<Vector>(pass.scales.size()))),
        row_weights_((WeightsOf(job, fold.training) / pass.total_weight).cwiseMax(1e-200)),
        targets_(TargetsOf(job, fold.training)),
        fit_targets_(targets_.col(pass.fit)),
        no_penalty_{Vector::Zero(x_.width()), Vector::Zero(x_.width())},
        objective_(x_, pass.softmax() ? SoftmaxLoss() : TraitsOf(pass.spec.loss.kind).loss(),
                   fit_targets_, row_weights_, no_penalty_) {}

  std::vector<double> Sum() const {
    const Coefficients coefficients = Unflatten(pass_.coefficients);
    switch (pass_.kind) {
      case PassKind::kLoss:
        return SumLoss(objective_.At(coefficients));
      case PassKind::kHessianProduct:
        return Flat(
            objective_.HessianProduct(objective_.At(coefficients), Unflatten(pass_.direction)));
      case PassKind::kScoreChanges: {
        const auto [gain, weighted] =
            objective_.ScoreChanges(objective_.At(coefficients), Unflatten(pass_.direction));
        return {gain, weighted};
      }
      case PassKind::kResiduals: {
        const auto residuals = SquaresOfRows(x_, row_weights_, targets_)->ResidualsAt(coefficients);
        return Flat(residuals.pull, residuals.squares);
      }
      case PassKind::kValidationErrors:
        return SumValidationErrors(coefficients);
      case PassKind::kTrainingErrors:
        return SumTrainingErrors(x_.Multiply(coefficients));
      default:
        return SumSquares(coefficients);
    }
  }

 private:
  Coefficients Unflatten(const std::vector<double>& numbers) const {
    return FlatReader(numbers).Take<Coefficients>(x_.width(), std::ssize(numbers) / x_.width());
  }

  std::vector<double> SumLoss(const Point& point) const {
    std::vector<double> numbers = {point.value};
    AppendFlat(numbers, point.gradient);
    if (pass_.hessian == HessianPart::kJoint) AppendFlat(numbers, objective_.JointHessian(point));
    if (pass_.hessian == HessianPart::kBlocks) {
      for (const Matrix& block : objective_.HessianBlocks(point)) AppendFlat(numbers, block);
    }
    if (pass_.hessian == HessianPart::kDiagonal) {
      const DiagonalSums sums = objective_.HessianDiagonal(point);
      AppendFlat(numbers, sums.squares);
      AppendFlat(numbers, sums.firsts);
    }
    return numbers;
  }

  std::vector<double> SumSquares(const Coefficients& coefficients) const {
    Vector d = row_weights_;
    if (coefficients.size() > 0)
      d = objective_.DiagonalCurvature(objective_.At(coefficients)).col(pass_.output);
    const Matrix y = pass_.with_targets ? targets_ : Matrix();
    if (pass_.kind == PassKind::kCrossProducts) return Flat(Gram(x_, d, y));
    return Flat(Vector::Constant(1, d.sum()).eval(), TriangleOf(x_, d, y));
  }

  Eigen::Array4d Errors(ErrorKind kind, const std::vector<uint32_t>& rows, const Matrix& scores,
                        const std::vector<double>& weights) const {
    return ErrorSums(kind, job_, job_.link, rows, scores, weights, 1 / pass_.total_weight);
  }

  std::vector<double> SumValidationErrors(const Coefficients& coefficients) const {
    const auto errors = [&](const std::vector<uint32_t>& rows) {
      const Matrix scores = x_.WithRows(rows).Multiply(coefficients);
      return Errors(ValidationErrorKind(job_), rows, scores, job_.weights);
    };
    return Flat(errors(fold_.training), errors(fold_.validation));
  }

  std::vector<double> SumTrainingErrors(const Matrix& scores) const {
    return Flat(Errors(ErrorKind::kZeroOne, fold_.training, scores, job_.data.weights),
                Errors(ValidationErrorKind(job_), fold_.training, scores, job_.data.weights));
  }

  const Pass& pass_;
  const Job& job_;
  const Fold& fold_;
  DesignMatrix x_;
  Vector row_weights_;
  Matrix targets_;
  Vector fit_targets_;
  Penalty no_penalty_;
  LocalObjective objective_;
};

}  // namespace

absl::StatusOr<PassSum> SumRows(const Pass& pass, const Table& table, uint64_t partition,
                                const TrainContext& context) {
  PassSum sum{table.rows()};
  if (table.rows() == 0) return sum;
  if (pass.kind == PassKind::kSurvey) {
    ASSIGN_OR_RETURN(sum.survey, SurveyRows(table, pass.spec));
    return sum;
  }
  ASSIGN_OR_RETURN(TrainingData data, ReadPart(pass, table));
  Job job(std::move(data), context);
  job.target_scale = pass.target_scale;
  ASSIGN_OR_RETURN(const Fold fold, SplitPart(pass, job, table, partition));
  if (pass.kind == PassKind::kSummary) {
    size_t elements = 0;
    for (const InputColumn& input : pass.schema) elements += input.sparse ? 0 : input.width;
    RETURN_IF_ERROR(job.Reserve(elements, 64.0 * elements));
    std::vector<double> seen(table.rows());
    for (const uint32_t row : fold.training) seen[row] = job.weights[row];
    ASSIGN_OR_RETURN(sum.summary, Summarize(pass.spec.features, pass.schema, job.data.inputs, seen,
                                            context.limits));
    return sum;
  }
  // Threads hold parts of the sum, and rows their scores and curvatures.
  const double numbers = 8 * pass.SumSize() + 2.0 * pass.coefficients.size() +
                         6.0 * table.rows() * job.outputs() + 8.0 * pass.features.width();
  const bool precise = pass.kind == PassKind::kTriangle;
  RETURN_IF_ERROR(
      job.Reserve(pass.features.width(),
                  sizeof(double) * numbers + pass.features.BuildBytes(job.data.inputs, precise)));
  if (fold.training.empty() && pass.kind != PassKind::kValidationErrors) {
    sum.numbers.resize(static_cast<size_t>(pass.SumSize()));
    return sum;
  }
  ASSIGN_OR_RETURN(const auto blocks, pass.features.Build(job.data.inputs, precise, nullptr));
  sum.numbers = pass.kind == PassKind::kMoments ? SumMoments(job, blocks, fold.training)
                                                : PartProblem(pass, job, blocks, fold).Sum();
  RETURN_IF_ERROR(job.Alive());
  return sum;
}

}  // namespace linserve
