#include "core/linalg/kernels.h"

#include <cmath>
#include <vector>

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "core/linalg/gram_kernel.h"
#include "core/linalg/matrix.h"
#include "tests/core/random_problem.h"

namespace linserve {
namespace {

// Every kernel against a scalar reference, on each instruction set that this machine runs.
class KernelsTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  RandomNumbers random_{1};
};

INSTANTIATE_TEST_SUITE_P(InstructionSets, KernelsTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& info) { return hwy::TargetName(info.param); });

TEST_P(KernelsTest, MultiplyAddMatchesTheDefinitionInBothLayouts) {
  for (const Index m : {1, 7, 45}) {
    for (const Index n : {1, 3, 13}) {
      for (const Index k : {1, 19}) {
        const Matrix a = random_.Normal(m, k);
        const Coefficients a_by_row = a;
        const Matrix b = random_.Normal(k, n);
        const Matrix start = random_.Normal(m, n);
        const Matrix expected = start + a.lazyProduct(b);
        Matrix by_columns = start;
        Matrix by_dots = start;
        kernels::MultiplyAdd(m, n, k, View(a), View(b), View(by_columns));
        kernels::MultiplyAdd(m, n, k, View(a_by_row), View(b), View(by_dots));
        EXPECT_LT((by_columns - expected).norm(), 1e-12) << m << " " << n << " " << k;
        EXPECT_LT((by_dots - expected).norm(), 1e-12) << m << " " << n << " " << k;
      }
    }
  }
}

TEST_P(KernelsTest, AddLowerTriangleMatchesTheDefinitionInBothLayouts) {
  for (const Index rows : {1, 5, 131}) {
    for (Index width = 1; width <= 51; ++width) {
      const Matrix z = random_.Normal(rows, width);
      const Coefficients z_by_row = z;
      const Vector factors = random_.Normal(rows, 1);
      const Matrix weighted = factors.asDiagonal() * z;
      const Matrix start = random_.Normal(width, width);
      for (const kernels::Strided<const double> tile : {View(z), View(z_by_row)}) {
        Matrix gram = start;
        kernels::AddLowerTriangle(tile, factors.data(), rows, width, View(gram));
        gram -= start + weighted.transpose().lazyProduct(weighted);
        EXPECT_LT(Matrix(gram.triangularView<Eigen::Lower>()).norm(), 1e-11)
            << rows << " " << width;
      }
    }
  }
}

TEST_P(KernelsTest, AffineMapsMatchTheDefinition) {
  constexpr Index kSize = 21;
  const Eigen::VectorXf floats = random_.Normal(kSize, 1).cast<float>();
  const Vector x = floats.cast<double>();
  const Vector scales = random_.Normal(kSize, 1);
  const Vector shifts = random_.Normal(kSize, 1);
  Vector out(kSize);
  kernels::Affine(x.data(), kSize, 4, -1, out.data(), x.data());
  EXPECT_EQ(out, Vector(4 * x.array() - 1));
  kernels::AffineEach(x.data(), kSize, scales.data(), shifts.data(), out.data(), x.data());
  EXPECT_LT((out - x.cwiseProduct(scales) - shifts).norm(), 1e-14);
  out.setZero();
  kernels::AffineEach(floats.data(), kSize, scales.data(), shifts.data(), out.data(),
                      floats.data());
  EXPECT_LT((out - x.cwiseProduct(scales) - shifts).norm(), 1e-14);
}

TEST_P(KernelsTest, ColumnsInPlaceMultiplyLikeTheirScaledCopy) {
  constexpr Index kFirst = 3;
  constexpr Index kRows = 21;
  constexpr Index kWidth = 6;
  const Matrix values = random_.Normal(kFirst + kRows, kWidth);
  const Matrix maps = random_.Normal(kWidth, 2);
  std::vector<kernels::Column> columns(kWidth);
  Matrix x(kRows, kWidth);
  for (Index j = 0; j < kWidth; ++j) {
    columns[j] = {&values(0, j), maps(j, 0), maps(j, 1)};
    x.col(j) = values.col(j).tail(kRows).array() * maps(j, 0) + maps(j, 1);
  }
  const Vector w = random_.Normal(kWidth, 1);
  const Vector r = random_.Normal(kRows, 1);
  Vector scores = r;
  Vector dots = w;
  kernels::ColumnScores(columns, kFirst, kRows, w.data(), scores.data());
  kernels::ColumnDots(columns, kFirst, kRows, r.data(), dots.data());
  EXPECT_LT((scores - r - x.lazyProduct(w)).norm(), 1e-13);
  EXPECT_LT((dots - w - x.transpose().lazyProduct(r)).norm(), 1e-13);
}

TEST_P(KernelsTest, GatherAndScatterTouchTheNamedRows) {
  constexpr Index kWidth = 43;
  const std::vector<uint32_t> indices = {4, 0};
  const std::vector<double> values = {2, -3};
  const Coefficients start = random_.Normal(5, kWidth);
  Vector sum = Vector::Ones(kWidth);
  kernels::GatherRows(indices.data(), values.data(), 2, start.data(), kWidth, sum.data());
  EXPECT_LT(((sum.transpose() - 2 * start.row(4) + 3 * start.row(0)).array() - 1).matrix().norm(),
            1e-13);

  Coefficients matrix = start;
  Coefficients expected = start;
  expected.row(4) += 2 * sum;
  expected.row(0) -= 3 * sum;
  kernels::ScatterRows(indices.data(), values.data(), 2, sum.data(), kWidth, matrix.data());
  EXPECT_LT((matrix - expected).norm(), 1e-13);
}

TEST_P(KernelsTest, ExpAndLog1pAgreeWithTheStandardLibrary) {
  const std::vector<double> sizes = {0, 1e-300, 1e-17, 1e-5, 0.3, 1, 2.5, 37, 77, 400, 599};
  std::vector<double> exps = sizes;
  for (double& exponent : exps) exponent = -exponent;
  exps.push_back(-1e308);
  std::vector<double> logs = sizes;
  kernels::Exp(exps.data(), exps.size());
  kernels::Log1p(logs.data(), logs.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    EXPECT_DOUBLE_EQ(exps[i], std::exp(-sizes[i]));
    EXPECT_DOUBLE_EQ(logs[i], std::log1p(sizes[i]));
  }
  EXPECT_EQ(exps.back(), 0);
}

TEST_P(KernelsTest, RangeAndSumsMatchTheDefinition) {
  for (const Index size : {1, 8, 29}) {
    const Vector x = random_.Normal(size, 1);
    const Vector w = random_.Normal(size, 1).cwiseAbs();
    const Vector u = 2 * x.array() + 0.5;
    EXPECT_EQ(kernels::Range(x.data(), size).first, x.minCoeff());
    EXPECT_EQ(kernels::Range(x.data(), size).second, x.maxCoeff());
    const auto [first, second] = kernels::WeightedSums(x.data(), w.data(), size, 2, 0.5);
    EXPECT_NEAR(first, w.dot(u), 1e-12);
    EXPECT_NEAR(second, w.dot(u.cwiseAbs2()), 1e-12);
  }
}

TEST_P(KernelsTest, PreciseProductsKeepWhatDoublesLose) {
  // (1 + 2^-40)^2 = 1 + 2^-39 + 2^-80.
  constexpr size_t kSize = 19;
  std::vector<double> hi(kSize, 1 + 0x1p-40);
  std::vector<double> lo(kSize, 0x1p-90);
  const kernels::Precise x{hi.data(), lo.data()};
  const DoubleDouble dot = kernels::PreciseDot(x, x, kSize);
  EXPECT_EQ(dot.hi, kSize * (1 + 0x1p-39));
  EXPECT_NEAR(dot.lo, kSize * (0x1p-80 + 0x1p-89), 0x1p-100);

  std::vector<double> y_hi(kSize, -1 - 0x1p-39);
  std::vector<double> y_lo(kSize, 0);
  kernels::PreciseAxpy({1 + 0x1p-40}, x, {y_hi.data(), y_lo.data()}, kSize);
  for (const double value : y_hi) EXPECT_NEAR(value, 0x1p-80 + 0x1p-90, 0x1p-100);
}

}  // namespace
}  // namespace linserve
