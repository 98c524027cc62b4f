#include "core/design/design_memory.h"

#include <algorithm>
#include <cmath>

#include "core/features/feature_state.h"
#include "core/linalg/factorization.h"
#include "core/linalg/gram.h"
#include "core/linalg/parallel.h"
#include "core/model/error_plan.h"
#include "core/solve/strategy.h"

// tests/core/fit_limits_test.cc holds these figures against measured peaks.
namespace linserve {
namespace {

constexpr double kNumber = sizeof(double);
constexpr double kCopiesToEncode = 3;

double VocabularyBytes(const Vocabulary& vocabulary) {
  constexpr double kBytesInEntry = 96;  // a string, its place in the index, and its weight
  double bytes = 0;
  for (const std::string& entry : vocabulary.entries()) bytes += kBytesInEntry + entry.size();
  return bytes;
}

// What the maps have learnt.
double StateBytes(const FeatureSet& features) {
  constexpr double kBytesInMap = 900;  // with its column's name, and its block in a design matrix
  double bytes = 0;
  for (const FeatureMap& map : features.state().maps) {
    bytes += kBytesInMap;
    if (const auto* bag = std::get_if<BagOfWordsMap>(&map)) {
      bytes += VocabularyBytes(bag->terms);
    } else if (const auto* tables = std::get_if<TablesMap>(&map)) {
      for (const Axis& axis : tables->axes) bytes += kBytesInMap + VocabularyBytes(axis.levels);
    } else if (std::holds_alternative<PolynomialMap>(map) ||
               std::holds_alternative<GaussianMap>(map)) {
      bytes += 64.0 * WidthOf(map);
    }
  }
  return bytes;
}

// A model's columns have a schema, a spec and bins for drift.
double ModelBytes(const FeatureSet& features, double numbers) {
  constexpr double kBytesInColumn = 600;
  return StateBytes(features) + kBytesInColumn * features.state().columns.size() +
         kNumber * numbers;
}

// The bytes of the cells of an average row.
double RowBytes(const Table& table) {
  double bytes = 0;
  for (const Column& column : table.columns()) {
    if (const auto* dense = std::get_if<DenseVectors>(&column.cells)) {
      bytes += kNumber * dense->doubles.size() + 4.0 * dense->floats.size();
    } else if (const auto* sparse = std::get_if<SparseVectors>(&column.cells)) {
      bytes += 24.0 * sparse->values.size();
    } else if (const auto* strings = std::get_if<Strings>(&column.cells)) {
      for (const std::string& text : strings->dictionary) bytes += 64.0 + text.size();
    }
    bytes += kNumber * table.rows();
  }
  return bytes / static_cast<double>(std::max<size_t>(table.rows(), 1));
}

// The bins of a sample of the residuals, by each input.
double SpreadNumbers(const Job& job) {
  const double rows = std::min<double>(job.data.active.size(), 2e4);
  return 16 * rows + std::min(rows * job.data.schema.size(), kMostSpreadCells);
}

bool HasZeroLambda(const Spec& spec) { return std::ranges::count(spec.penalty.lambdas, 0) > 0; }

// Standard errors: the information, its factor in several forms, and a sandwich's sums.
double CovarianceNumbers(const Job& job, const Problem& problem) {
  const DesignMatrix& x = problem.x;
  const double side = x.width() * problem.outputs_per_fit();
  if (problem.softmax() && side > kMostSoftmaxCoefficients) return 0;
  const double rows = job.data.active.size();
  const double numbers = 5 * side * side + GramNumbers(x) + 4 * rows * problem.outputs_per_fit();
  if (!PlanErrors(job.spec()).robust()) return numbers;
  const double sums = SumsAtOnce(PartCount(2 * rows * side * side, side * side));
  return numbers + (2 + sums) * side * side + 6 * rows + 2 * x.PassNumbers(x.width());
}

}  // namespace

SolverMemory MemoryToPose(const Job& job, const FeatureSet& features, FeatureForm form) {
  const double rows = job.responses.rows();
  const double width = features.width();
  const double fits = job.link().softmax ? 1 : job.outputs();
  const MapInputs inputs{job.data.inputs, features.state().columns};
  double texts = 0;  // whose entries are gathered in runs, and then joined
  for (const FeatureMap& map : features.state().maps) {
    if (const auto* bag = std::get_if<BagOfWordsMap>(&map)) texts += bag->Bytes(inputs);
  }
  return {.kept = features.BuildBytes(job.data.inputs, form) + StateBytes(features) +
                  kNumber * (rows * (fits + 2) + 8 * width),
          .running = 1.5 * texts + kNumber * (4 * rows + 8 * width)};
}

SolverMemory MemoryToFit(const Job& job, const Problem& problem, double copies) {
  const std::vector<double>& lambdas = job.spec().penalty.lambdas;
  const double rows = job.data.active.size();
  SolverMemory most;
  if (!job.spec().absorb_columns.empty()) return most;  // that solver makes its own claims
  if (HasZeroLambda(job.spec())) most = MemoryToSolve(problem, false, rows, copies);
  if (!lambdas.empty() && std::ranges::max(lambdas) == 0) return most;
  const SolverMemory penalised = MemoryToSolve(problem, true, rows, copies);
  return {std::max(most.kept, penalised.kept), std::max(most.running, penalised.running)};
}

SolverMemory MemoryToRefit(const Job& job, const Problem& problem) {
  SolverMemory memory = MemoryToFit(job, problem);
  memory.kept +=
      kNumber * (job.responses.rows() * (problem.fits() + 2.0) + 8.0 * problem.x.width());
  return memory;
}

double BytesAfterFit(const Job& job, const FeatureSet& features, const Problem& problem) {
  const double width = problem.x.width();
  const double outputs = problem.outputs();
  const double rows = job.data.active.size();
  double in_model = width * (outputs + 3);
  // Errors are summed over runs of rows, the gain of curves is judged on a sample, and a
  // regression's residuals are sorted.
  double passing =
      outputs * (4 * CallsAtOnce(64) * std::min(rows, 512.0) + 2 * std::min(rows, 2e3)) +
      (job.classifies() ? 0 : 4 * rows * outputs + 8 * std::min(rows, 2e4) + SpreadNumbers(job));
  if (!job.spec().absorb_columns.empty()) {
    in_model += 4 * width;
  } else if (HasZeroLambda(job.spec()) && UsesHessian(problem, false)) {
    in_model += width * (3 * outputs + 1 + (job.family().quadratic() ? width : 0));
    passing = std::max(passing, CovarianceNumbers(job, problem));
  }
  const double model = ModelBytes(features, in_model);
  return std::max(model + std::max(kNumber * passing, BaselineBytes(job, features)),
                  kCopiesToEncode * model);
}

// It copies from 2,000 to 20,000 rows, fewer where they are long, and scores them in runs. The
// rows' hashes are taken meanwhile, from copies of up to 512 at a time.
double BaselineBytes(const Job& job, const FeatureSet& features) {
  constexpr double kBytesInRun = 32 << 20;
  const Table& inputs = job.data.inputs;
  const double row_bytes = RowBytes(inputs);
  const double rows = std::min<double>(job.data.active.size(), 20'000);
  const double sample = std::min(rows * row_bytes, std::max(2'000 * row_bytes, 2e7));
  const double scored = rows * (kNumber * job.outputs() + 1.0 * features.BuildBytes(inputs, {}) /
                                                              std::max<size_t>(inputs.rows(), 1));
  return sample + CallsAtOnce(8) * std::min(rows / 8 + 1, 512.0) * (row_bytes + 8) +
         2 * std::min(scored, kBytesInRun) +
         kNumber * job.outputs() * (6.0 * inputs.columns().size() + features.width());
}

double BytesToEncode(const Model& model) {
  double numbers = model.coefficients.size() + 3.0 * model.feature_count();
  for (const PathStep& step : model.path) numbers += 2.0 * step.values.size();
  if (const auto& known = model.uncertainty) {
    numbers +=
        3.0 * known->estimates.size() + known->references.size() + known->interval_factor.size();
  }
  for (const Term& term : model.features.terms()) numbers += term.errors.size();
  if (model.curvature) numbers += model.curvature->blocks.size() + 2.0 * model.feature_count();
  if (const auto& baseline = model.drift_baseline) numbers += baseline->contributions.size();
  return kCopiesToEncode * ModelBytes(model.features, numbers);
}

}  // namespace linserve
