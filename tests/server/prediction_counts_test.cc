#include "server/api/prediction_counts.h"

#include <thread>

#include <gtest/gtest.h>

namespace linserve::server {
namespace {

TEST(PredictionCounts, NamesAreBoundedAndConcurrentCountsAllArrive) {
  constexpr size_t kNames = PredictionCounts::kMostModels + 500;
  constexpr size_t kThreads = 4;
  const Table row = Table::Create({{"x", Numbers{std::vector{1.0}}}}).value();
  PredictionCounts counts;
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        Version version;
        for (size_t i = 0; i < kNames; ++i) {
          version.id.name = std::to_string(i);
          counts.Add(version, row, {});
        }
      });
    }
  }
  const std::vector<const PredictionCounts::OfModel*> all = counts.All();
  ASSERT_EQ(all.size(), PredictionCounts::kMostModels + 1);
  for (const PredictionCounts::OfModel* model : all) {
    EXPECT_EQ(model->rows, model->name == "(other)" ? 500 * kThreads : kThreads) << model->name;
  }
}

}  // namespace
}  // namespace linserve::server
