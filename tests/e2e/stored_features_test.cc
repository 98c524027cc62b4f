#include <gmock/gmock.h>

#include "tests/e2e/printed_table.h"

namespace linserve::harness {
namespace {

constexpr const char* kEveryKindOfMap = R"({
  "targets": ["y"],
  "features": {
    "derived": [{"name": "r", "operation": "OPERATION_RATIO", "left": "a", "right": "b"}],
    "maps": [
      {"columns": ["a", "r"], "polynomial": {"degrees": [2]}},
      {"columns": ["a"], "gaussian": {"counts": [3]}},
      {"columns": ["note"], "bag_of_words": {"ngrams": 2, "stemmer": "english"}},
      {"columns": ["note"], "word_vectors": {}}
    ]
  },
  "penalty": {"lambdas": [0.01]}
})";

constexpr const char* kEveryKindOfColumn =
    R"({"a":1,"b":2,"c":"p","note":"red cats","t":"2020-01-01T01:00:00Z","v":[1,2],"y":1.5}
{"a":null,"b":3,"c":"q","note":"blue cat","t":"2020-01-03T09:00:00Z","v":[0,2],"y":2.5}
{"a":4,"b":5,"c":null,"note":"red hens","t":"2020-01-09T17:00:00Z","v":[3,1],"y":0.5}
{"a":2,"b":7,"c":"p","note":"big blue hen","t":null,"v":[5,0],"y":4.5}
)";

void ExpectSameAfterRestart(const std::vector<std::string>& train, const std::string& file,
                            const std::vector<std::string>& features) {
  TestServer server;
  const RunResult trained = server.Cli(train);
  ASSERT_EQ(trained.exit_code, 0) << trained.err;
  const RunResult before = server.Cli({"predict", "m", file, "--contributions"});
  ASSERT_EQ(before.exit_code, 0) << before.err;
  const auto coefficients = ShownCoefficients(server, "m");
  for (const std::string& feature : features) {
    EXPECT_THAT(coefficients, testing::Contains(testing::Pair(feature, testing::Ne(0))));
  }
  server.Kill();
  server.Start();
  EXPECT_EQ(server.Cli({"predict", "m", file, "--contributions"}).out, before.out);
  EXPECT_EQ(ShownCoefficients(server, "m"), coefficients);
}

TEST(StoredFeatures, EveryDenseAndTextMapPredictsTheSameAfterARestart) {
  const TempDir folder;
  const std::string file = folder.Write("rows.jsonl", kEveryKindOfColumn);
  ExpectSameAfterRestart({"train", "m", file, "--spec", folder.Write("spec.json", kEveryKindOfMap),
                          "--vectors", folder.Write("glove.txt", "red 1 2\nblue 3 -1\n")},
                         file,
                         {"b", "a*r", "a=(missing)", "gaussian(a=2.5 width=1)", "c=(missing)",
                          "note:red cat", "note[1]", "t:day_cos1", "v[1]"});
}

TEST(StoredFeatures, SparseVectorsPredictTheSameAfterARestart) {
  const TempDir folder;
  const std::string file = folder.Write("rows.libsvm", "1 1:2 5:1\n-1 2:1\n1 5:3\n-1 2:2 3:1\n");
  ExpectSameAfterRestart({"train", "m", file, "--lambda", "0.1"}, file, {"features[4]"});
}

}  // namespace
}  // namespace linserve::harness
