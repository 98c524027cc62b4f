#include "core/train/hessians.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/data/take_rows.h"
#include "core/linalg/gram.h"
#include "core/solve/preconditioner.h"

namespace linserve {
namespace {

// The blocks take up to about 4 MB whole, and 16 MB as diagonals of their own.
constexpr double kMostWholeNumbers = 1024 * 1025 / 2.0;
constexpr double kMostDiagonalNumbers = 2e6;

// The diagonal of each row's Hessian in its scores.
Matrix RowCurvatures(const Family& family, const Responses& responses, const Matrix& scores) {
  constexpr Index kRun = 512;  // its temporaries stay in cache
  Matrix curvature(scores.rows(), scores.cols());
  const Index outputs = family.softmax() ? scores.cols() : 1;
  ParallelFor((scores.rows() + kRun - 1) / kRun, [&](size_t run) {
    const Index first = static_cast<Index>(run) * kRun;
    Matrix own = scores.middleRows(first, std::min(kRun, scores.rows() - first));
    auto out = curvature.middleRows(first, own.rows());
    const auto weights = responses.weights.segment(first, own.rows());
    responses.AddOffsets(first, own);
    for (Index k = 0; k < responses.targets.cols(); ++k) {
      family.loss().Evaluate(&responses.targets(first, k), weights.data(),
                             own.middleCols(k, outputs), out.middleCols(k, outputs));
    }
    if (family.softmax()) out.array() *= (1 - out.array().colwise() / weights.array()).max(0);
  });
  return curvature;
}

Curvature CurvatureOf(const Job& job, const Hessians& hessians, const Vector& scales) {
  Curvature curvature{.weight = job.responses.weights(std::span(job.data.active)).sum(),
                      .scales = Elements(scales)};
  hessians.Store(curvature);
  return curvature;
}

}  // namespace

Hessians Hessians::FormFor(const Job& job, Index width) {
  const auto columns = static_cast<double>(width);
  const size_t count = job.family().quadratic() ? 1 : job.outputs();
  // A row has so many entries in the tables of automatic features that their products are slow.
  const bool whole = !job.spec().features.automatic &&
                     static_cast<double>(count) * columns * (columns + 1) / 2 <= kMostWholeNumbers;
  const bool shared = !whole && 2 * columns * static_cast<double>(count) > kMostDiagonalNumbers;
  return {whole, std::vector<Matrix>(shared ? 1 : count, Matrix::Zero(width, whole ? width : 2))};
}

Hessians Hessians::Of(const Curvature& curvature, Index width) {
  Hessians hessians{.whole = curvature.whole};
  const double* next = curvature.blocks.data();
  for (size_t i = 0; i < curvature.blocks.size(); i += curvature.BlockSize(width)) {
    Matrix& block = hessians.blocks.emplace_back(width, curvature.whole ? width : 2);
    for (Index j = 0; j < block.cols(); ++j) {
      for (double& x : block.col(j).tail(width - (curvature.whole ? j : 0))) x = *next++;
    }
    if (curvature.whole) MirrorLowerTriangle(block);
  }
  return hessians;
}

void Hessians::Store(Curvature& curvature) const {
  curvature.whole = whole;
  curvature.blocks.clear();
  curvature.blocks.reserve(blocks.size() * curvature.BlockSize(blocks[0].rows()));
  for (const Matrix& block : blocks) {
    for (Index j = 0; j < block.cols(); ++j) {
      const auto part = block.col(j).tail(block.rows() - (whole ? j : 0));
      curvature.blocks.insert(curvature.blocks.end(), part.begin(), part.end());
    }
  }
}

void Hessians::Add(const DesignMatrix& x, const Family& family, const Responses& responses,
                   const Matrix& scores, Index most_rows) {
  Matrix curvature =
      family.quadratic() ? Matrix(responses.weights) : RowCurvatures(family, responses, scores);
  if (blocks.size() == 1 && curvature.cols() > 1) curvature = Matrix(curvature.rowwise().mean());
  if (whole) {
    for (Index k = 0; k < curvature.cols(); ++k) {
      const Vector own = curvature.col(k);
      blocks[k] += most_rows < x.rows() ? SampledGram(x, own, most_rows) : Gram(x, own);
    }
    return;
  }
  const Coefficients squares = x.MultiplyTransposed(curvature, /*squared=*/true);
  const Coefficients firsts = x.MultiplyTransposed(curvature);
  for (Index k = 0; k < curvature.cols(); ++k) {
    blocks[k].col(0) += squares.col(k);
    if (x.intercept()) blocks[k].col(1) += firsts.col(k);
  }
}

void Hessians::Move(const std::vector<Index>& places, const Vector& ratios, const Vector& shifts) {
  const Index width = ratios.size();
  for (Matrix& block : blocks) {
    Matrix moved = Matrix::Zero(width, whole ? width : 2);
    for (Index j = 0; j < block.cols(); ++j) {
      for (Index i = 0; i < block.rows(); ++i) {
        const Index row = places[i];
        const Index column = whole ? places[j] : j;
        const double across = whole ? ratios[column] : j == 0 ? ratios[row] : 1;
        moved(row, column) = block(i, j) * ratios[row] * across;
      }
    }
    const Vector firsts = moved.rightCols(1);
    const Vector shifted = firsts + firsts[width - 1] * shifts;
    if (whole) {
      moved += shifted.lazyProduct(shifts.transpose()) + shifts.lazyProduct(firsts.transpose());
    } else {
      moved.col(0) += shifts.cwiseProduct(firsts + shifted);
      moved.col(1) = shifted;
    }
    block = std::move(moved);
  }
}

void Hessians::ReduceTo(const Hessians& form) {
  for (Matrix& block : blocks) {
    if (!whole || form.whole) break;
    Matrix columns(block.rows(), 2);
    columns << block.diagonal(), block.rightCols(1);
    block = std::move(columns);
  }
  whole = whole && form.whole;
  if (form.blocks.size() >= blocks.size()) return;
  for (size_t k = 1; k < blocks.size(); ++k) blocks[0] += blocks[k];
  blocks[0] /= static_cast<double>(blocks.size());
  blocks.resize(1);
}

std::optional<std::string> WhyNeverUpdated(const Spec& spec) {
  const Family family(spec.loss);
  if (!family.smooth()) return fmt::format("the {} loss has no curvature to keep", family.name);
  if (spec.penalty.l1_ratio > 0) return "an L1 penalty chooses its features from all rows";
  if (!spec.absorb_columns.empty()) return "it has absorbed columns";
  if (!spec.control_columns.empty()) return "its controls were left out after the fit";
  if (spec.loss.calibrate) return "its calibration was fitted to all rows";
  if (spec.features.has_directions()) return "it has monotone columns";
  return std::nullopt;
}

absl::Status AddCurvature(const Job& job, Design& design, const Fit& fit, Model& model) {
  if (WhyNeverUpdated(job.spec())) return absl::OkStatus();
  const Problem& problem = design.problem;
  const DesignMatrix& x = problem.x;
  Hessians hessians = Hessians::FormFor(job, x.width());
  const auto count = static_cast<double>(hessians.blocks.size());
  const double numbers = 2.0 * fit.scores.size() + 3 * count * hessians.blocks[0].size() +
                         (hessians.whole ? GramNumbers(x) : 0);
  RETURN_IF_ERROR(job.Require(x.features(), sizeof(double) * numbers));
  LeastSquares& squares = design.fitter.least_squares();
  if (hessians.whole && job.family().quadratic() && squares.has_gram()) {
    hessians.blocks[0] = squares.gram().topLeftCorner(x.width(), x.width());
  } else {
    // Least squares gets more time, since only all rows make its updates exact.
    const double affordable = job.family().quadratic() ? 1e9 : 1e8;
    const double rows = std::min(affordable / (count * GramCost(x)), 1.0) * x.rows();
    hessians.Add(x, job.family(), problem.responses, fit.scores,
                 std::max(static_cast<Index>(rows), 10 * x.width()));
  }
  model.curvature = CurvatureOf(job, hessians, design.coordinates.scales);
  if (!x.intercept()) model.curvature->means = Elements(design.coordinates.moments.means);
  if (!AllFinite(model.curvature->blocks)) model.curvature.reset();
  return job.Alive();
}

absl::Status AddCurvatureOfTables(const Job& job, Model& model) {
  constexpr size_t kMostRows = 50'000;
  constexpr size_t kRun = 4096;  // the features of so many rows take a few megabytes
  if (WhyNeverUpdated(job.spec())) return absl::OkStatus();
  const auto features = static_cast<Index>(model.feature_count());
  const auto outputs = static_cast<Index>(model.output_count());
  const Vector centers = Eigen::Map<const Vector>(model.centers.data(), features);
  Coefficients coefficients(features + 1, outputs);
  coefficients << Eigen::Map<const Coefficients>(model.coefficients.data(), features, outputs),
      Eigen::Map<const Coefficients>(model.centered_intercepts.data(), 1, outputs);
  Hessians hessians = Hessians::FormFor(job, features + 1);
  const std::vector<uint32_t> sample = SampleRows(job.data.active, kMostRows);
  const double total = job.responses.weights(std::span(sample)).sum();
  for (size_t first = 0; first < sample.size(); first += kRun) {
    RETURN_IF_ERROR(job.Alive());
    const auto rows = std::span(sample).subspan(first, std::min(kRun, sample.size() - first));
    const Table inputs = TakeRows(job.data.inputs, rows);
    ASSIGN_OR_RETURN(const auto blocks, model.features.Build(inputs, {}, nullptr));
    std::vector<uint32_t> all(rows.size());
    std::iota(all.begin(), all.end(), 0);
    const DesignMatrix x =
        DesignMatrix(blocks, all, true, job.watch).Scaled(centers, Vector::Ones(features));
    hessians.Add(x, job.family(), ResponsesOf(job, rows, total),
                 job.family().quadratic() ? Matrix() : x.Multiply(coefficients), x.rows());
  }
  model.curvature = CurvatureOf(job, hessians, Vector::Ones(features));
  if (!AllFinite(model.curvature->blocks)) model.curvature.reset();
  return job.Alive();
}

}  // namespace linserve
