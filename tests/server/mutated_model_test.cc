#include <cstdlib>
#include <filesystem>
#include <set>

#include "tests/harness/files.h"
#include "tests/server/model_exercise.h"
#include "tests/server/model_mutator.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

// A classifier of today's, with a drift baseline that groups its rare levels.
std::string ClassifierFile() {
  std::vector<double> x;
  std::vector<std::string> names;
  std::vector<int32_t> levels;
  std::vector<int32_t> labels;
  for (int i = 0; i < 120; ++i) {
    x.push_back(i % 7);
    names.push_back("level" + std::to_string(i));
    levels.push_back(i % 60);
    labels.push_back(i % 7 / 3);
  }
  const Table table =
      Table::Create(
          {{"x", Numbers{x}}, {"kind", Strings{names, levels}}, {"y", Strings{names, labels}}})
          .value();
  return EncodeModelFile({Train(table, {.targets = {"y"}, .penalty = {{0.1}}}).value()}).value();
}

TEST(MutatedModel, IsRefusedOrIsSafeToUseInEveryWay) {
  std::set<std::string> files = {EncodeModelFile(LineModel(2)).value(), ClassifierFile()};
  for (const char* folder : {"tests/e2e/format-1", "tests/e2e/format-2"}) {
    for (const auto& entry : std::filesystem::directory_iterator(harness::SourcePath(folder))) {
      if (entry.path().extension() == ".model") files.insert(harness::ReadFile(entry.path()));
    }
  }
  const char* asked = std::getenv("LINSERVE_TEST_MUTATIONS");
  const int trials = asked == nullptr ? 150 : std::stoi(asked);
  std::mt19937_64 random(1);
  for (const std::string& file : files) {
    storage::v1::Model original;
    ASSERT_TRUE(original.ParseFromString(file.substr(kModelHeadBytes)));
    ASSERT_TRUE(ExerciseModel(original).predicted);
    int refused = 0;
    int predicted = 0;
    for (int trial = 0; trial < trials; ++trial) {
      storage::v1::Model message = original;
      for (int change = 0; change <= trial % 3; ++change) MutateStructure(message, random);
      const Exercised result = ExerciseModel(message);
      refused += !result.accepted;
      predicted += result.predicted;
    }
    EXPECT_GT(refused, trials / 10);
    EXPECT_GT(predicted, trials / 10);
  }
}

}  // namespace
}  // namespace linserve::server
