#include "core/linalg/design_matrix.h"

#include <gmock/gmock.h>

#include "core/linalg/cholesky.h"
#include "core/linalg/factorization.h"
#include "core/linalg/gram.h"
#include "core/linalg/moments.h"
#include "core/solve/local_objective.h"
#include "tests/core/random_problem.h"

namespace linserve {
namespace {

// The parameter is the width of the row-major block, which decides the layout of the tiles.
class DesignMatrixTest : public testing::TestWithParam<Index> {
 protected:
  DesignMatrixTest() {
    std::vector<uint32_t> rows;
    for (uint32_t i = 0; i < kRows; ++i) {
      if (i < 600 || i % 3 != 0) rows.push_back(i);
    }
    raw_ = raw_.WithRows(rows);
    unscaled_ = features_.plain(rows, Eigen::all);
    Vector centers = Vector::Zero(raw_.features());
    Vector scales = Vector::Constant(raw_.features(), 0.25);
    scales.head(4).setOnes();
    centers.segment(4, 3) << 1, -2, 0.3;
    centers.tail(1) << 0.7;
    x_ = raw_.Scaled(centers, scales);
    plain_.resize(x_.rows(), x_.width());
    plain_ << (unscaled_.rowwise() - centers.transpose()) * scales.asDiagonal(),
        Vector::Ones(x_.rows());
    weights_ = random_.Normal(x_.rows(), 1).cwiseAbs();
    weights_ /= weights_.sum();
  }

  static constexpr Index kRows = 1300;
  RandomNumbers random_{7};
  Watch watch_;
  MixedFeatures features_ = RandomFeatures(random_, kRows, GetParam());
  DesignMatrix raw_{features_.blocks, FirstRows(kRows), true, watch_};
  DesignMatrix x_ = raw_;
  Matrix unscaled_;
  Matrix plain_;
  Vector weights_;
};

INSTANTIATE_TEST_SUITE_P(Layouts, DesignMatrixTest, testing::Values(2, 37));

TEST_P(DesignMatrixTest, ProductsEqualThoseOfThePlainMatrix) {
  for (const Index outputs : {1, 2, 9}) {
    const Matrix w = random_.Normal(x_.width(), outputs);
    const Matrix r = random_.Normal(x_.rows(), outputs);
    EXPECT_TRUE(x_.Multiply(w).isApprox(plain_ * w, 1e-13));
    EXPECT_TRUE(Matrix(x_.MultiplyTransposed(r)).isApprox(plain_.transpose() * r, 1e-13));
    const Matrix squares = plain_.cwiseAbs2();
    EXPECT_TRUE(Matrix(x_.MultiplyTransposed(r, true)).isApprox(squares.transpose() * r, 1e-13));
  }
}

TEST_P(DesignMatrixTest, GramEqualsThatOfThePlainMatrix) {
  const Matrix extra = random_.Normal(x_.rows(), 2);
  Matrix z(x_.rows(), x_.width() + 2);
  z << plain_, extra;
  const Matrix weighted = weights_.asDiagonal() * z;
  EXPECT_TRUE(Gram(x_, weights_, extra).isApprox(z.transpose() * weighted, 1e-13));

  const DesignMatrix dense({ColumnsOf(plain_)}, FirstRows(x_.rows()), false, watch_);
  EXPECT_TRUE(Gram(dense, weights_, extra).isApprox(z.transpose() * weighted, 1e-13));
}

TEST_P(DesignMatrixTest, MomentsAreTheWeightedMeanAndPopulationDeviation) {
  const Moments moments = FeatureMoments(raw_, weights_);
  const Vector means = unscaled_.transpose() * weights_;
  const Matrix squares = (unscaled_.rowwise() - means.transpose()).cwiseAbs2();
  EXPECT_LT((moments.means - means).norm(), 1e-13);
  EXPECT_LT((moments.deviations - (squares.transpose() * weights_).cwiseSqrt()).norm(), 1e-13);
}

TEST_P(DesignMatrixTest, BothFactorizationsInvertTheRidgeMatrix) {
  const Vector ridge = Vector::Constant(x_.width(), 0.01);
  const Matrix y = random_.Normal(x_.rows(), 1);
  Matrix a = Gram(x_, weights_);
  a.diagonal() += ridge;
  const Vector b = plain_.transpose() * weights_.cwiseProduct(y);

  const Cholesky cholesky(a, {}, watch_);
  const Factorization exact = FactorExactly(x_, weights_, ridge, y);
  EXPECT_LT((a * cholesky.Solve(b) - b).norm(), 1e-14);
  EXPECT_LT((a * Vector(exact.solution) - b).norm(), 1e-14);
  for (const Matrix& factor : {cholesky.InverseFactor(), exact.inverse_factor}) {
    EXPECT_TRUE(Matrix(factor.transpose() * Matrix(a * factor)).isIdentity(1e-12));
  }
  EXPECT_NEAR(exact.minimum[0], weights_.dot(y.col(0).cwiseAbs2()) - b.dot(exact.solution.col(0)),
              1e-13);
}

// Seven categories with gaps, and then `words` sparse features.
std::vector<FeatureBlock> LevelsAndWords(RandomNumbers& random, Index rows, size_t words) {
  constexpr size_t kEntries = 50;
  std::vector<FeatureBlock> blocks;
  for (size_t levels = 2; levels < 9; ++levels) {
    std::vector<int32_t> codes(rows);
    for (int32_t& code : codes) code = static_cast<int32_t>(random.Below(levels + 1)) - 1;
    blocks.emplace_back(CategoricalBlock{.width = levels, .codes = std::move(codes)});
  }
  std::vector<uint64_t> starts = {0};
  std::vector<uint32_t> indices;
  for (Index row = 0; row < rows; ++row) {
    for (size_t e = 0; e < kEntries; ++e)
      indices.push_back(e * (words / kEntries) + random.Below(words / kEntries));
    starts.push_back(indices.size());
  }
  std::vector<double> values = Elements(random.Normal(std::ssize(indices), 1));
  blocks.emplace_back(SparseBlock{.width = words,
                                  .row_starts = std::move(starts),
                                  .indices = std::move(indices),
                                  .values = std::move(values)});
  return blocks;
}

TEST(SparsePass, AFusedPassEqualsTheSumOverItsRows) {
  constexpr Index kRows = 3000;
  RandomNumbers random(5);
  Watch watch;
  const DesignMatrix x(LevelsAndWords(random, kRows, 700), FirstRows(kRows), true, watch);
  const Coefficients w = random.Normal(x.width(), 1);
  Vector expected = Vector::Zero(x.width());
  Entries row;
  for (Index i = 0; i < kRows; ++i) {
    x.LoadRow(i, row);
    const Eigen::Map<const Vector> values(row.values.data(), std::ssize(row.values));
    expected(row.indices) += values * values.dot(w.col(0)(row.indices));
  }
  Coefficients product;
  x.Pass(
      w, [](Index, const Block&) { return 0.0; }, &product);
  EXPECT_TRUE(Vector(product).isApprox(expected, 1e-12));
}

TEST(SparsePass, TheSoftmaxProductIsTheChangeOfTheGradient) {
  constexpr Index kRows = 300;
  constexpr Index kClasses = 11;
  constexpr double kStep = 1e-5;
  RandomNumbers random(6);
  Watch watch;
  Responses responses{.targets = Matrix(kRows, 1), .weights = random.Normal(kRows, 1).cwiseAbs()};
  for (double& label : responses.targets.col(0))
    label = static_cast<double>(random.Below(kClasses));
  for (const bool intercept : {true, false}) {
    const DesignMatrix x(LevelsAndWords(random, kRows, 200), FirstRows(kRows), intercept, watch);
    const Penalty penalty{.l1 = Vector::Zero(x.width()), .l2 = Vector::Ones(x.width())};
    const LossPtr loss = SoftmaxLoss();
    const LocalObjective objective(x, *loss, responses, penalty);
    const Coefficients w = random.Normal(x.width(), kClasses) / 10;
    const Coefficients d = random.Normal(x.width(), kClasses);
    const Coefficients change =
        objective.At(w + kStep * d).gradient - objective.At(w - kStep * d).gradient;
    EXPECT_TRUE(objective.HessianProduct(objective.At(w), d).isApprox(change / (2 * kStep), 1e-7));
  }
}

TEST(PlainColumnsTest, AStretchOfNumbersAndLevelsActsAsThePlainMatrix) {
  constexpr Index kFirst = 5;
  constexpr Index kRows = 2300;
  RandomNumbers random(4);
  Matrix all = Matrix::Zero(kFirst + kRows, 11);
  all.leftCols(5) = random.Normal(all.rows(), 5);
  all.rightCols(1).setOnes();
  std::vector<FeatureBlock> blocks = {ColumnsOf(all.leftCols(5))};
  for (const auto& [first, levels] : {std::pair{5, 2}, {7, 3}}) {
    std::vector<int32_t> codes(all.rows());
    for (Index i = 0; i < all.rows(); ++i) {
      codes[i] = static_cast<int32_t>(random.Below(levels + 1)) - 1;
      if (codes[i] >= 0) all(i, first + codes[i]) = 1;
    }
    blocks.emplace_back(CategoricalBlock{static_cast<size_t>(levels), codes});
  }
  Watch watch;
  const Buffer<uint32_t> rows = FirstRows(all.rows());
  const DesignMatrix raw(blocks, rows.Slice(kFirst, kRows), true, watch);
  ASSERT_EQ(raw.ColumnsInPlace().size(), 5);
  Matrix plain = all.bottomRows(kRows);
  Vector weights = random.Normal(kRows, 1).cwiseAbs();
  weights /= weights.sum();
  const Vector means = plain.leftCols(10).transpose() * weights;
  EXPECT_TRUE(FeatureMoments(raw, weights).means.isApprox(means, 1e-13));

  const DesignMatrix x =
      raw.Scaled(3 * Vector::Unit(10, 1), Vector::Ones(10) + Vector::Unit(10, 1));
  plain.col(1) = 2 * (plain.col(1).array() - 3);
  const Matrix w = random.Normal(11, 1);
  const Matrix weighted = weights.asDiagonal() * plain;
  EXPECT_TRUE(x.Multiply(w).isApprox(plain * w, 1e-13));
  EXPECT_TRUE(Matrix(x.MultiplyTransposed(weights)).isApprox(plain.transpose() * weights, 1e-13));
  EXPECT_TRUE(Gram(x, weights).isApprox(plain.transpose() * weighted, 1e-13));
}

DenseBlock RowsOf(const Matrix& values) {
  return {.width = static_cast<size_t>(values.cols()),
          .doubles = Elements(Matrix(values.transpose())),
          .row_major = true};
}

TEST(WideRowsTest, PanelsAndRowsInPlaceActAsThePlainMatrix) {
  RandomNumbers random(9);
  const Matrix all = random.Normal(151, 1703).cast<float>().cast<double>();
  const std::vector<double> right = Elements(Matrix(all.rightCols(603).transpose()));
  const DenseBlock floats{
      .width = 603, .floats = std::vector<float>(right.begin(), right.end()), .row_major = true};
  std::vector<uint32_t> rows;
  for (uint32_t i = 0; i < all.rows(); i += 1 + i % 7 / 6) rows.push_back(i);
  const Vector centers = random.Normal(all.cols(), 1);
  Matrix plain = Matrix::Ones(std::ssize(rows), all.cols() + 1);
  plain.leftCols(all.cols()) = 2 * (all(rows, Eigen::all).rowwise() - centers.transpose());
  const Vector weights = Vector::Constant(plain.rows(), 1.0 / plain.rows());
  Watch watch;
  for (const FeatureBlock& left :
       {FeatureBlock(RowsOf(all.leftCols(1100))), FeatureBlock(ColumnsOf(all.leftCols(1100)))}) {
    const DesignMatrix x = DesignMatrix({left, floats}, rows, true, watch)
                               .Scaled(centers, Vector::Constant(all.cols(), 2));
    for (const Index outputs : {1, 3}) {
      const Matrix w = random.Normal(x.width(), outputs);
      const Matrix scores = Product(plain, w);
      Coefficients gradient;
      x.Pass(
          w, [](Index, const Block&) { return 0.0; }, &gradient);
      EXPECT_TRUE(x.Multiply(w).isApprox(scores, 1e-13));
      EXPECT_TRUE(Matrix(gradient).isApprox(Product(plain.transpose(), scores), 1e-13));
      EXPECT_TRUE(x.MultiplyTransposed(scores).isApprox(gradient, 1e-13));
      EXPECT_TRUE(Matrix(x.MultiplyTransposed(scores, true))
                      .isApprox(Product(plain.cwiseAbs2().transpose(), scores), 1e-13));
    }
    const Vector few = Vector::Unit(x.width(), 1200) + Vector::Unit(x.width(), 1703);
    EXPECT_TRUE(x.Multiply(few).isApprox(plain.col(1200) + plain.col(1703), 1e-13));
    EXPECT_TRUE(Gram(x, weights).isApprox(Product(plain.transpose(), plain) * weights[0], 1e-13));
    const Vector means = plain.colwise().mean().head(all.cols());
    EXPECT_TRUE(FeatureMoments(x, weights).means.isApprox(means, 1e-13));
  }
}

TEST(MomentsTest, NeitherOverflowNorUnderflow) {
  Matrix columns(2, 4);
  columns << -1e308, 1e-310, 0.1, 1e15, 1e308, 3e-310, 0.1, 1e15 + 1;
  Watch watch;
  for (const FeatureBlock& block :
       {FeatureBlock(ColumnsOf(columns)), FeatureBlock(RowsOf(columns))}) {
    const Moments moments =
        FeatureMoments(DesignMatrix({block}, FirstRows(2), true, watch), Vector::Constant(2, 0.5));
    EXPECT_DOUBLE_EQ(moments.deviations[0], 1e308);
    EXPECT_DOUBLE_EQ(moments.deviations[1], 1e-310);
    EXPECT_EQ(moments.deviations[2], 0);
    EXPECT_EQ(moments.means[2], 0.1);
    EXPECT_DOUBLE_EQ(moments.deviations[3], 0.5);
  }
}

TEST(FactorizationTest, FindsTheSumOfTwoColumnsAndSparesANearOne) {
  RandomNumbers random(3);
  Matrix columns = random.Normal(50, 5);
  columns.col(3) = columns.col(0) + columns.col(1);
  columns.col(4) = columns.col(2) + 1e-12 * columns.col(4);
  Watch watch;
  const Factorization result =
      FactorExactly(DesignMatrix({ColumnsOf(columns)}, FirstRows(50), true, watch),
                    Vector::Constant(50, 0.02), Vector::Zero(6), {});
  ASSERT_EQ(result.dependent, std::vector<Index>{3});
  EXPECT_LT((result.null_space - Eigen::Vector<double, 6>(-1, -1, 0, 1, 0, 0)).norm(), 1e-14);
  EXPECT_EQ(result.null_space(2), 0);
}

TEST(ProductBlock, GivesWhatItsStoredFeaturesGive) {
  constexpr Index kRows = 333;
  RandomNumbers random(3);
  const Matrix factors = random.Normal(kRows, 3).array() + 1;
  const std::vector<ColumnProduct> products = {{0, 0}, {0, 1}, {1, 2}, {3, 2},
                                               {4, 0}, {4, 2}, {7, 1}};
  Matrix all(kRows, 10);
  all.leftCols(3) = factors;
  for (Index j = 0; j < 7; ++j)
    all.col(3 + j) = all.col(products[j].first).cwiseProduct(all.col(products[j].second));
  const DenseBlock columns{.width = 3, .doubles = Elements(factors)};
  const DenseBlock made{.width = 7, .doubles = columns.doubles, .products = products, .factors = 3};
  const DenseBlock stored{.width = 7, .doubles = Elements(Matrix(all.rightCols(7)))};
  const Vector centers = random.Normal(13, 1);
  const Vector scales = Vector::Constant(13, 0.5);
  Watch watch;
  for (const uint32_t step : {1, 3}) {
    for (const bool intercept : {false, true}) {
      std::vector<uint32_t> rows;
      for (uint32_t row = 1; row < kRows; row += step) rows.push_back(row);
      const auto design = [&](const DenseBlock& middle) {
        return DesignMatrix({columns, middle, columns}, rows, intercept, watch)
            .Scaled(centers, scales);
      };
      const DesignMatrix x = design(made);
      const DesignMatrix plain = design(stored);
      for (const Index outputs : {1, 4}) {
        const Coefficients w = random.Normal(x.width(), outputs);
        const Matrix r = random.Normal(x.rows(), outputs);
        const auto keep = [](Index, const Block&) { return 0.0; };
        Coefficients fused;
        x.Pass(w, keep, &fused);
        EXPECT_TRUE(x.Multiply(w).isApprox(plain.Multiply(w), 1e-13));
        EXPECT_TRUE(fused.isApprox(plain.MultiplyTransposed(plain.Multiply(w)), 1e-13));
        for (const bool squared : {false, true}) {
          EXPECT_TRUE(x.MultiplyTransposed(r, squared)
                          .isApprox(plain.MultiplyTransposed(r, squared), 1e-13));
        }
      }
      const Vector weights = Vector::Ones(x.rows());
      EXPECT_TRUE(Gram(x, weights).isApprox(Gram(plain, weights), 1e-13));
      std::vector<Index> some = {1, 4, 9};
      EXPECT_TRUE(
          Gram(x.Features(some), weights).isApprox(Gram(plain.Features(some), weights), 1e-13));
      Entries row;
      Entries expected;
      x.LoadRow(5, row);
      plain.LoadRow(5, expected);
      EXPECT_THAT(row.values, testing::Pointwise(testing::DoubleNear(1e-13), expected.values));
    }
  }
}

}  // namespace
}  // namespace linserve
