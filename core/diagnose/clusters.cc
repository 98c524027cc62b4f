#include "core/diagnose/clusters.h"

#include <algorithm>
#include <utility>

#include "core/linalg/pair_numbers.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

bool IsKept(const Fit& fit, Index row) { return !fit.absorption || fit.absorption->kept[row]; }

// Adds up whitened rows by cluster. A cluster of one row needs no sum, and pairs of columns give
// very many of those.
class ClusterTotals {
 public:
  // `clusters` has one for each row of the table.
  ClusterTotals(std::span<const uint32_t> clusters, std::span<const uint32_t> rows)
      : clusters_(clusters), rows_(rows), slots_(size_t{std::ranges::max(clusters)} + 1) {
    for (const uint32_t row : rows) ++slots_[clusters[row]];
    for (int32_t& slot : slots_) slot = slot > 1 ? count_++ : -1;
  }

  double Bytes(Index rank) const {
    return sizeof(double) * (count_ + rank) * static_cast<double>(rank);
  }

  void Add(Index first, const Coefficients& whitened) {
    if (first == 0) {
      sums_.setZero(count_, whitened.cols());
      products_.setZero(whitened.cols(), whitened.cols());
    }
    // Looked up first, so that the misses of the cache overlap.
    std::vector<int32_t> slots(whitened.rows());
    for (size_t i = 0; i < slots.size(); ++i) slots[i] = slots_[clusters_[rows_[first + i]]];
    std::vector<Index> alone;
    for (Index i = 0; i < whitened.rows(); ++i) {
      const int32_t next = slots[std::min(i + 16, whitened.rows() - 1)];
      if (next >= 0) __builtin_prefetch(sums_.row(next).data());
      if (slots[i] < 0) {
        alone.push_back(i);
      } else {
        sums_.row(slots[i]) += whitened.row(i);
      }
    }
    if (!alone.empty()) products_ += CrossProduct(Matrix(whitened(alone, Eigen::all)));
  }

  // The sum over clusters of each total times its transpose.
  Matrix Products(const Watch& watch) && {
    constexpr Index kRun = 256;
    for (Index first = 0; first < count_ && !watch.Cancelled(); first += kRun)
      products_ +=
          CrossProduct(Matrix(sums_.middleRows(first, std::min<Index>(kRun, count_ - first))));
    return std::move(products_);
  }

 private:
  std::span<const uint32_t> clusters_;
  std::span<const uint32_t> rows_;
  std::vector<int32_t> slots_;  // each cluster's row of `sums_`, or -1
  int32_t count_ = 0;
  Coefficients sums_;
  Matrix products_;
};

// Each cluster counts as one row at its mean, of all its curvature. What that leaves of a variance
// comes from within the clusters, which share it by their curvature.
absl::Status AddClusterInfluence(const Job& job, const DesignMatrix& x, const Vector& curvature,
                                 const Covariance& inverse, SandwichSums& sums) {
  const auto count_of = [](const std::vector<uint32_t>& own) {
    return Index{std::ranges::max(own)} + 1;
  };
  const std::vector<uint32_t>& clusters =
      *std::ranges::min_element(job.data.clusters, {}, count_of);
  const Index count = count_of(clusters);
  const Index estimates = inverse.whole().rows();
  RETURN_IF_ERROR(job.Require(x.features(), 4.0 * sizeof(double) * count * estimates));
  Matrix means = Matrix::Zero(count, inverse.whole().cols());
  Eigen::ArrayXd masses = Eigen::ArrayXd::Constant(count, 1e-300);
  const std::vector<Coefficients> whiteners = WhitenersOf(inverse);
  for (Index first = 0; first < x.rows() && !x.watch().Cancelled();
       first += RowsToWhiten(inverse)) {
    const Matrix run = WhitenedRows(x, first, std::min(RowsToWhiten(inverse), x.rows() - first),
                                    curvature, whiteners);
    const uint32_t* rows = x.block_rows().data() + first;
    for (Index i = 0; i < run.rows(); ++i) masses[clusters[rows[i]]] += curvature[first + i];
    for (Index c = 0; c < run.cols(); ++c) {
      for (Index i = 0; i < run.rows(); ++i) means(clusters[rows[i]], c) += run(i, c);
    }
  }
  means.array().colwise() *= masses.rsqrt();
  const Eigen::ArrayXd room = 1 - means.rowwise().squaredNorm().array();
  const Eigen::ArrayXd unseen = (room <= kLeastResidualShare).cast<double>();
  const Eigen::ArrayXXd between =
      Product(means, inverse.whole().transpose(), x.watch()).cwiseAbs2();
  masses /= masses.sum();
  sums.influence.setOnes(estimates + 1, SandwichSums::kColumns);
  sums.shown.resize(estimates);
  for (Index j = 0; j < estimates; ++j) {
    const double variance = inverse.whole().row(j).squaredNorm();
    const Eigen::ArrayXd shares = between.col(j) + (variance - between.col(j).sum()) * masses;
    sums.shown[j] = (shares * room).sum() / variance;
    sums.influence.row(j) << variance, variance, (shares.square() / (room + unseen)).sum(),
        (unseen * between.col(j)).sum();
  }
  return absl::OkStatus();
}

}  // namespace

size_t FewestClusters(const Job& job, const Fit& fit) {
  size_t fewest = 0;
  for (const std::vector<uint32_t>& clusters : job.data.clusters) {
    std::vector<bool> seen(size_t{std::ranges::max(clusters)} + 1);
    for (Index row = 0; row < std::ssize(job.data.active); ++row) {
      if (IsKept(fit, row)) seen[clusters[job.data.active[row]]] = true;
    }
    const size_t count = std::count(seen.begin(), seen.end(), true);
    fewest = fewest == 0 ? count : std::min(fewest, count);
  }
  return fewest;
}

std::vector<bool> LevelsWithinOneCluster(const DesignMatrix& x, const Category& category,
                                         std::span<const uint32_t> clusters, const Fit& fit) {
  constexpr uint32_t kNone = UINT32_MAX;
  std::vector<uint32_t> homes(category.width, kNone);
  std::vector<bool> within(category.width, true);
  size_t left = category.width;
  for (Index i = 0; i < x.rows() && left > 0; ++i) {
    const uint32_t row = x.block_rows()[i];
    const int32_t level = category.codes[row];
    if (level < 0 || !IsKept(fit, i)) continue;
    const uint32_t cluster = clusters.empty() ? row : clusters[row];
    if (homes[level] == kNone) homes[level] = cluster;
    if (homes[level] == cluster || !within[level]) continue;
    within[level] = false;
    --left;
  }
  return within;
}

absl::StatusOr<SandwichSums> SumClusteredSandwich(const Job& job, const FittedRows& rows,
                                                  const Covariance& inverse) {
  const DesignMatrix& x = rows.x;
  const std::vector<std::vector<uint32_t>>& columns = job.data.clusters;
  const bool two_way = columns.size() == 2;
  MemoryClaim memory = ClaimOn(&job.watch);
  const Index rank = inverse.whole().cols();
  const Index step = RowsToWhiten(inverse);
  double bytes = (two_way ? 24.0 : 4.0) * columns[0].size() +
                 4.0 * sizeof(double) * rank * std::min(step, x.rows());
  RETURN_IF_ERROR(job.Reserve(memory, x.features(), bytes));
  const std::vector<uint32_t> pairs =
      two_way ? NumberPairs(columns[0], columns[1]) : std::vector<uint32_t>();
  std::vector<ClusterTotals> totals;
  totals.reserve(3);
  for (const std::vector<uint32_t>& clusters : columns)
    totals.emplace_back(clusters, x.block_rows());
  if (two_way) totals.emplace_back(pairs, x.block_rows());
  for (const ClusterTotals& own : totals) bytes += own.Bytes(rank);
  RETURN_IF_ERROR(job.Reserve(memory, x.features(), bytes));

  const RowSlopes slopes = SlopesOf(job.family(), rows, inverse.outputs());
  const std::vector<Coefficients> whiteners = WhitenersOf(inverse);
  for (Index first = 0; first < x.rows(); first += step) {
    RETURN_IF_ERROR(job.Alive());
    const Coefficients run =
        WhitenedRows(x, first, std::min(step, x.rows() - first), slopes.gradients, whiteners);
    ParallelFor(totals.size(), [&](size_t t) { totals[t].Add(first, run); });
  }
  SandwichSums sums{.middle = Matrix::Zero(rank, rank)};
  for (size_t t = 0; t < totals.size(); ++t)
    sums.middle += (t == 2 ? -1 : 1) * std::move(totals[t]).Products(x.watch());
  totals.clear();
  if (!job.family().softmax() && job.spec().absorb_columns.empty())
    RETURN_IF_ERROR(AddClusterInfluence(job, x, slopes.curvature, inverse, sums));
  return sums;
}

}  // namespace linserve
