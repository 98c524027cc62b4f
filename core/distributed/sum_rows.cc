// Runs one pass over one table, with the same code that a fit in memory runs.

#include <algorithm>
#include <cmath>

#include "core/data/binding.h"
#include "core/data/row_hash.h"
#include "core/data/take_rows.h"
#include "core/design/design.h"
#include "core/design/row_errors.h"
#include "core/diagnose/fit_totals.h"
#include "core/diagnose/sandwich.h"
#include "core/distributed/flat.h"
#include "core/distributed/pass.h"
#include "core/linalg/gram.h"
#include "core/model/read_responses.h"
#include "core/solve/local_objective.h"
#include "core/validate/folds.h"

namespace linserve {
namespace {

// The table as the survey resolved it.
absl::StatusOr<TrainingData> ReadPart(const Pass& pass, const Table& table) {
  const Spec& spec = pass.spec;
  TrainingData data{.spec = spec,
                    .schema = pass.schema,
                    .classes = pass.classes,
                    .numeric_classes = pass.numeric_classes};
  ASSIGN_OR_RETURN(data.inputs, BindInputs(table, pass.schema, spec.inputs.missing_markers));
  ASSIGN_OR_RETURN(const std::vector<double> weights, ReadWeights(table, spec.weight_column));
  ASSIGN_OR_RETURN(TableResponses read,
                   ReadResponses(table, spec, weights, {pass.classes, pass.numeric_classes}));
  if (read.responses.has_offsets() && (pass.softmax() || pass.classes.size() > 2)) {
    return InvalidArgument("an offset needs a classifier with one score");
  }
  data.responses = std::move(read.responses);
  data.active = std::move(read.active);
  return data;
}

// Whether each row's draw lies in a range. It draws from 0 to 1, by its group or else by its place.
absl::StatusOr<std::vector<bool>> RowsDrawing(double from, double to, const Pass& pass,
                                              const Table& table, uint64_t partition) {
  const ValidationSpec& validation = pass.spec.validation;
  std::vector<uint64_t> groups;
  if (!validation.group_column.empty()) {
    ASSIGN_OR_RETURN(const Column* column,
                     RequireColumn(table, validation.group_column, "the validation groups"));
    groups = HashRows({column, 1}, table.rows());
  }
  std::vector<bool> held(table.rows());
  for (size_t row = 0; row < held.size(); ++row) {
    const uint64_t key =
        groups.empty() ? MixBits(partition) + table.first_row() + row : groups[row];
    const uint64_t bits = MixBits(key ^ MixBits(~validation.seed));
    const double draw = static_cast<double>(bits >> 11) * 0x1p-53;
    held[row] = draw >= from && draw < to;
  }
  return held;
}

absl::StatusOr<Table> SampleOfPart(const Pass& pass, const Table& table, uint64_t partition) {
  ASSIGN_OR_RETURN(const std::vector<bool> held,
                   RowsDrawing(0, pass.sample_share, pass, table, partition));
  std::vector<uint32_t> rows;
  for (uint32_t row = 0; row < held.size(); ++row) {
    if (held[row]) rows.push_back(row);
  }
  return TakeRows(table, rows);
}

absl::StatusOr<Fold> SplitPart(const Pass& pass, const Job& job, const Table& table,
                               uint64_t partition) {
  if (pass.held_from == pass.held_to) return Fold{job.data.active};
  ASSIGN_OR_RETURN(const std::vector<bool> held,
                   RowsDrawing(pass.held_from, pass.held_to, pass, table, partition));
  Fold fold;
  for (const uint32_t row : job.data.active) {
    if (!held[row]) {
      fold.training.push_back(row);
    } else if (std::ranges::count(pass.unseen_classes, job.responses.targets(row, 0)) == 0) {
      fold.validation.push_back(row);
    }
  }
  return fold;
}

// Columns whose means give the constant model. Classes count as levels, so that their means are
// their shares. A regression has its rates times their exposures, and then the exposures.
FeatureBlock ResponseBlock(const Job& job) {
  const Responses& own = job.responses;
  if (job.classifies()) {
    const auto labels = own.targets.col(0);
    return CategoricalBlock{job.link().classes, std::vector<int32_t>(labels.begin(), labels.end())};
  }
  const Responses rates = job.family().AsRates(
      {.targets = own.targets, .weights = Vector::Ones(own.rows()), .offsets = own.offsets});
  Matrix columns(own.rows(), own.targets.cols() + 1);
  columns << rates.weights.asDiagonal() * rates.targets, rates.weights;
  return DenseBlock{.width = static_cast<size_t>(columns.cols()), .doubles = Elements(columns)};
}

std::vector<double> SumMoments(const Job& job, std::vector<FeatureBlock> blocks,
                               const std::vector<uint32_t>& rows) {
  blocks.push_back(ResponseBlock(job));
  const Vector weights = job.responses.weights(std::span(rows));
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
        responses_(ResponsesOf(job, fold.training, pass.total_weight)),
        no_penalty_{Vector::Zero(x_.width()), Vector::Zero(x_.width())},
        objective_(x_, job.family().loss(), responses_, no_penalty_, static_cast<Index>(pass.fit)) {
  }

  absl::StatusOr<std::vector<double>> Sum() const {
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
        return std::vector{gain, weighted};
      }
      case PassKind::kResiduals: {
        const auto residuals =
            SquaresOfRows(x_, responses_.weights, responses_.targets)->ResidualsAt(coefficients);
        return Flat(residuals.pull, residuals.squares);
      }
      case PassKind::kValidationErrors:
        return SumValidationErrors(coefficients);
      case PassKind::kFitTotals:
        return SumTotals(coefficients);
      case PassKind::kSandwich:
        return SumSandwichOfPart(coefficients);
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
    Vector d = responses_.weights;
    if (coefficients.size() > 0) {
      Point point = objective_.At(coefficients);
      job_.family().ExpectCurvature(responses_, point.scores, point.curvature);
      d = objective_.DiagonalCurvature(point).col(pass_.output);
    }
    const Matrix y = pass_.with_targets ? responses_.targets : Matrix();
    if (pass_.kind == PassKind::kCrossProducts) return Flat(Gram(x_, d, y));
    return Flat(Vector::Constant(1, d.sum()).eval(), TriangleOf(x_, d, y));
  }

  std::vector<double> SumValidationErrors(const Coefficients& coefficients) const {
    const auto errors = [&](const std::vector<uint32_t>& rows) {
      const Matrix scores = x_.WithRows(rows).Multiply(coefficients);
      return ErrorSums(job_.readout, job_.responses, rows, scores, 1 / pass_.total_weight);
    };
    return Flat(errors(fold_.training), errors(fold_.validation));
  }

  absl::StatusOr<std::vector<double>> SumTotals(const Coefficients& coefficients) const {
    const auto constants = FlatReader(pass_.direction).Take<Vector>(coefficients.cols());
    ASSIGN_OR_RETURN(const FitTotals totals,
                     SumFitTotals(job_, {}, x_, fold_.training, x_.Multiply(coefficients),
                                  constants, 1 / pass_.total_weight));
    std::vector<double> numbers = Flat(totals.sums, totals.levels);
    numbers.push_back(pass_.fits() == 1 ? objective_.At(coefficients).value : 0);
    return numbers;
  }

  std::vector<double> SumSandwichOfPart(const Coefficients& coefficients) const {
    const auto contrasts = static_cast<Index>(pass_.contrasts());
    const auto outputs = static_cast<Index>(pass_.outputs_per_fit());
    const auto which = static_cast<Index>(pass_.fit);
    const Covariance inverse(
        FlatReader(pass_.direction)
            .Take<Coefficients>(contrasts * (x_.width() + 1), contrasts * x_.width()),
        contrasts);
    const Matrix scores = x_.Multiply(coefficients.middleCols(which * outputs, outputs));
    const SandwichSums sums = SumSandwich(job_, {x_, responses_, scores, which}, inverse);
    return Flat(sums.middle, sums.influence);
  }

  const Pass& pass_;
  const Job& job_;
  const Fold& fold_;
  DesignMatrix x_;
  Responses responses_;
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
    sum.survey.bytes = BytesOf(table);
    return sum;
  }
  if (pass.sample_share > 0) {
    ASSIGN_OR_RETURN(sum.sample.emplace_back(), SampleOfPart(pass, table, partition));
  }
  if (pass.kind == PassKind::kSample) return sum;
  ASSIGN_OR_RETURN(TrainingData data, ReadPart(pass, table));
  const Job job(std::move(data), context, pass.target_scale);
  ASSIGN_OR_RETURN(const Fold fold, SplitPart(pass, job, table, partition));
  if (pass.kind == PassKind::kSummary) {
    size_t elements = 0;
    for (const InputColumn& input : pass.schema) elements += input.sparse ? 0 : input.width;
    RETURN_IF_ERROR(job.Require(elements, 64.0 * elements));
    std::vector<double> seen(table.rows());
    for (const uint32_t row : fold.training) seen[row] = job.responses.weights[row];
    ASSIGN_OR_RETURN(sum.summary, Summarize(pass.spec.features, pass.schema, job.data.inputs, seen,
                                            context.limits, &job.watch));
    return sum;
  }
  // Threads hold parts of the sum, and rows their scores and curvatures.
  const double numbers = 8 * pass.SumSize() + 2.0 * pass.coefficients.size() +
                         6.0 * table.rows() * job.outputs() + 8.0 * pass.features.width();
  const FeatureForm form{.precise = pass.kind == PassKind::kTriangle, .on_the_fly = true};
  RETURN_IF_ERROR(
      job.Require(pass.features.width(),
                  sizeof(double) * numbers + pass.features.BuildBytes(job.data.inputs, form)));
  if (fold.training.empty() && pass.kind != PassKind::kValidationErrors) {
    sum.numbers.resize(static_cast<size_t>(pass.SumSize()));
    return sum;
  }
  ASSIGN_OR_RETURN(const auto blocks, pass.features.Build(job.data.inputs, form, nullptr,
                                                          UnseenLevels::kWarn, &job.watch));
  if (pass.kind == PassKind::kMoments) {
    sum.numbers = SumMoments(job, blocks, fold.training);
  } else {
    ASSIGN_OR_RETURN(sum.numbers, PartProblem(pass, job, blocks, fold).Sum());
  }
  RETURN_IF_ERROR(job.Alive());
  return sum;
}

}  // namespace linserve
