// Changes to the data that must not change the fit, for every loss and deterministic solver.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <tuple>

#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include "tests/core/random_problem.h"
#include "tests/core/training_case.h"

namespace linserve {
namespace {

struct ModelKind {
  const char* name;
  LossKind loss;
  Index classes;  // zero for regression
  Multiclass multiclass;
};

struct Variant {
  const char* name;
  SolverKind solver;
  double l1_ratio;
  double lambda;
};

// The columns of a row of made-up data.
enum Field : Index { kX, kGappy, kLevel, kVector, kTarget = kVector + 3, kWeight, kFields };

class InvarianceTest : public testing::TestWithParam<std::tuple<ModelKind, Variant>> {
 protected:
  static constexpr uint64_t kSeeds = 3;

  InvarianceTest() {
    const auto& [family, variant] = GetParam();
    spec_ = SpecAt({variant.lambda}, family.loss);
    spec_.weight_column = "w";
    spec_.loss.multiclass = family.multiclass;
    spec_.penalty.l1_ratio = variant.l1_ratio;
    spec_.solver = {variant.solver, 1e-10};
  }

  static Matrix MakeRows(uint64_t seed, Index count = 150) {
    const Index classes = std::get<ModelKind>(GetParam()).classes;
    RandomNumbers random(seed);
    Matrix rows = random.Normal(count, kFields);
    for (auto row : rows.rowwise()) {
      row[kLevel] = static_cast<double>(random.Below(3));
      row[kVector + random.Below(3)] = 0;
      row[kTarget] = 1.5 * row[kTarget] + row[kX] - row[kGappy] + row[kVector] + row[kLevel] / 2;
      if (classes > 0)
        row[kTarget] = std::clamp<double>(std::round(row[kTarget] / 2), 0, classes - 1);
      if (random.Below(5) == 0) row[kGappy] = NAN;
      row[kWeight] = static_cast<double>(random.Below(4));
    }
    return rows;
  }

  static std::vector<Column> Columns(const Matrix& rows, bool sparse = false) {
    const Coefficients vectors = rows.middleCols(kVector, 3);
    const std::vector<double> elements(vectors.data(), vectors.data() + vectors.size());
    std::vector<uint64_t> starts = {0};
    std::vector<uint32_t> indices;
    std::vector<double> values;
    for (size_t e = 0; e < elements.size(); ++e) {
      if (elements[e] != 0) {
        indices.push_back(e % 3);
        values.push_back(elements[e]);
      }
      if (e % 3 == 2) starts.push_back(indices.size());
    }
    const bool classified = std::get<ModelKind>(GetParam()).classes > 0;
    return {NumberColumn("x", rows.col(kX)),
            NumberColumn("gappy", rows.col(kGappy)),
            LevelColumn("level", rows.col(kLevel)),
            {"v",
             sparse ? Cells(SparseVectors{3, starts, indices, values}) : DenseVectors{3, elements}},
            (classified ? LevelColumn : NumberColumn)("y", rows.col(kTarget)),
            NumberColumn("w", rows.col(kWeight))};
  }

  // An objective within 1e-10 of the optimum leaves the scores in doubt by about its square root.
  // The hinge's optimum need not be one point, so only its value is compared.
  void ExpectSameFit(const std::vector<Column>& first, const std::vector<Column>& second,
                     const std::vector<Column>& first_probe,
                     const std::vector<Column>& second_probe) const {
    const Model one = Fitted(first, spec_);
    const Model other = Fitted(second, spec_);
    EXPECT_TRUE(one.summary.converged && other.summary.converged) << one.summary.stopping_measure;
    EXPECT_NEAR(one.summary.objective, other.summary.objective, 1e-9 * one.summary.objective);
    if (spec_.loss.kind == LossKind::kHinge) return;
    EXPECT_LT((ScoresOf(one, first_probe) - ScoresOf(other, second_probe)).cwiseAbs().maxCoeff(),
              1e-3);
  }

  Spec spec_;
};

constexpr Multiclass kAny = Multiclass::kUnspecified;

INSTANTIATE_TEST_SUITE_P(
    EveryLossAndSolver, InvarianceTest,
    testing::Combine(
        testing::Values(ModelKind{"Regression", LossKind::kSquared, 0, kAny},
                        ModelKind{"LeastSquaresClassifier", LossKind::kSquared, 3, kAny},
                        ModelKind{"Logistic", LossKind::kLogistic, 2, kAny},
                        ModelKind{"Softmax", LossKind::kLogistic, 3, Multiclass::kSoftmax},
                        ModelKind{"OneVsAll", LossKind::kLogistic, 3, Multiclass::kOneVsAll},
                        ModelKind{"Hinge", LossKind::kHinge, 2, kAny},
                        ModelKind{"SquaredHinge", LossKind::kSquaredHinge, 2, kAny},
                        ModelKind{"Exponential", LossKind::kExponential, 2, kAny}),
        testing::Values(Variant{"Unpenalised", SolverKind::kUnspecified, 0, 0},
                        Variant{"Ridge", SolverKind::kUnspecified, 0, 0.01},
                        Variant{"ElasticNet", SolverKind::kUnspecified, 0.5, 0.01},
                        Variant{"GradientDescent", SolverKind::kGradientDescent, 0, 0.05})),
    [](const auto& info) {
      return std::string(std::get<ModelKind>(info.param).name) + std::get<Variant>(info.param).name;
    });

TEST_P(InvarianceTest, WeightsEqualRepeatedRows) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Matrix rows = MakeRows(seed);
    std::vector<Index> copies;
    for (Index i = 0; i < rows.rows(); ++i) {
      copies.insert(copies.end(), static_cast<size_t>(rows(i, kWeight)), i);
    }
    Matrix repeated = rows(copies, Eigen::all);
    repeated.col(kWeight).setOnes();
    spec_.loss.balance_classes = std::get<ModelKind>(GetParam()).classes > 0 && seed == 0;
    ExpectSameFit(Columns(rows), Columns(repeated), Columns(rows), Columns(rows));
  }
}

TEST_P(InvarianceTest, SparseEqualsDense) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Matrix rows = MakeRows(seed);
    spec_.features.intercept = seed > 0;
    // Each model is also asked in the other's form.
    ExpectSameFit(Columns(rows), Columns(rows, true), Columns(rows, true), Columns(rows));
  }
}

TEST_P(InvarianceTest, RowOrderDoesNotMatter) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Matrix rows = MakeRows(seed);
    ExpectSameFit(Columns(rows), Columns(rows.colwise().reverse()), Columns(rows), Columns(rows));
  }
}

TEST_P(InvarianceTest, UnitsAndOffsetOfAColumnDoNotMatter) {
  uint64_t seed = 0;
  for (const double unit : {1e-200, -3.7, 1e200}) {
    const Matrix rows = MakeRows(seed++);
    Matrix converted = rows;
    converted.leftCols(2) = unit * (rows.leftCols(2).array() + 1000);
    ExpectSameFit(Columns(rows), Columns(converted), Columns(rows), Columns(converted));
  }
}

TEST_P(InvarianceTest, ThreadCountChangesNoBit) {
  const std::vector<Column> columns = Columns(MakeRows(0, 9000));  // enough for several parts
  spec_.solver.max_iterations = 4;
  const tbb::global_control many(tbb::global_control::max_allowed_parallelism, 3);
  const auto fit_on = [&](int threads) {
    return tbb::task_arena(threads).execute([&] { return Fitted(columns, spec_); });
  };
  const Model alone = fit_on(1);
  const Model together = fit_on(3);
  EXPECT_EQ(alone.coefficients, together.coefficients);
  EXPECT_EQ(alone.centered_intercepts, together.centered_intercepts);
}

}  // namespace
}  // namespace linserve
