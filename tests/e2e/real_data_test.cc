#include <zlib.h>

#include <sstream>

#include <nlohmann/json.hpp>

#include "tests/e2e/client.h"

namespace linserve::e2e {
namespace {

// The header, and either every fifth penguin or all the others.
std::string Penguins(bool held_out) {
  std::istringstream file(harness::ReadFile(harness::SourcePath("examples/penguins.csv")));
  std::string csv;
  int number = 0;
  for (std::string line; std::getline(file, line); ++number) {
    if (number == 0 || (number % 5 == 0) == held_out) csv.append(line).append("\n");
  }
  return csv;
}

TEST(Penguins, HeldOutAccuracyIsAtLeast98PercentAndARestartChangesNoDigit) {
  TestServer server;
  const auto trained =
      server.Cli({"train", "penguins", "-", "--target", "species"}, {Penguins(false)});
  ASSERT_EQ(trained.exit_code, 0) << trained.err;
  const auto evaluation = nlohmann::json::parse(
      server.Cli({"evaluate", "penguins", "-", "--json"}, {Penguins(true)}).out)["evaluation"];
  EXPECT_EQ(evaluation["rows"], "68");
  EXPECT_GE(evaluation["classification"]["accuracy"].get<double>(), 0.98);

  const std::string before = server.Cli({"predict", "penguins", "-"}, {Penguins(true)}).out;
  EXPECT_THAT(before, testing::StartsWith("prediction,p_Adelie,p_Chinstrap,p_Gentoo\nAdelie,0.9"));
  server.Kill();
  server.Start();
  EXPECT_EQ(server.Cli({"predict", "penguins", "-"}, {Penguins(true)}).out, before);
}

std::vector<uint8_t> Gunzipped(const std::string& path, size_t header, size_t bytes) {
  std::vector<uint8_t> content(bytes);
  gzFile file = gzopen(path.c_str(), "rb");
  gzseek(file, static_cast<z_off_t>(header), SEEK_SET);
  EXPECT_EQ(gzread(file, content.data(), bytes), bytes);
  gzclose(file);
  return content;
}

TEST(FashionMnist, StreamsAsOneVectorColumnAndReachesTheOptimum) {
  const std::string folder = "/usr/share/datasets/fashion-mnist/";
  SKIP_WITHOUT_FILE(folder);
  constexpr int kImages = 60'000;
  constexpr int kPixels = 784;
  constexpr int kChunk = 500;
  const auto pixels = Gunzipped(folder + "train-images-idx3-ubyte.gz", 16, kImages * kPixels);
  const auto labels = Gunzipped(folder + "train-labels-idx1-ubyte.gz", 8, kImages);

  const TestServer server;
  const Client client(server);
  Upload upload(client, FromJson<v1::TrainRequest>(R"({"name": "fashion", "spec": {
      "targets": ["label"], "task": "TASK_CLASSIFICATION", "penalty": {"lambdas": [1e-4]}}})"));
  auto table = FromJson<v1::Table>(R"({"columns": [
      {"name": "pixels", "dense_vectors": {"width": 784}}, {"name": "label"}]})");
  auto* values = table.mutable_columns(0)->mutable_dense_vectors()->mutable_doubles();
  values->Resize(kChunk * kPixels, 0);
  for (int first = 0; first < kImages; first += kChunk) {
    double* out = values->mutable_data();
    const uint8_t* in = &pixels[first * kPixels];
    for (int i = 0; i < kChunk * kPixels; ++i) out[i] = in[i] / 255.0;
    table.mutable_columns(1)->mutable_integers()->mutable_values()->Assign(
        labels.begin() + first, labels.begin() + first + kChunk);
    ASSERT_TRUE(upload.Send(table));
  }
  const v1::FitSummary summary = upload.Finish().value().model().summary();
  EXPECT_EQ(summary.rows(), kImages);
  EXPECT_TRUE(summary.converged());
  EXPECT_NEAR(summary.objective(), 0.379477, 5e-7);
  RecordProperty("summary", summary.ShortDebugString());
}

}  // namespace
}  // namespace linserve::e2e
