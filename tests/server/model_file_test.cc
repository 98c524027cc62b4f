#include "server/codec/model_file.h"

#include <random>

#include "core/model/coefficients.h"
#include "core/model/predict.h"
#include "server/codec/sha256.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

constexpr size_t kHeaderBytes = 44;

TEST(Sha256, MatchesTheStandardsExample) {
  Sha256 hash;
  hash.AddBytes("abc");
  EXPECT_EQ(hash.FinishHex(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(ModelFile, KeepsTheModelAndItsProvenance) {
  const StoredModel original = LineModel(2);
  const StoredModel read = DecodeModelFile(EncodeModelFile(original).value(), "it").value();
  EXPECT_EQ(read.model.coefficients, original.model.coefficients);
  EXPECT_EQ(read.model.summary.training_metrics, original.model.summary.training_metrics);
  EXPECT_EQ(read.provenance.create_micros, original.provenance.create_micros);
  EXPECT_EQ(read.provenance.tags, original.provenance.tags);
  EXPECT_EQ(read.provenance.data_fingerprint, "abc");
}

TEST(ModelFile, AnyChangedOrLostByteIsNoticed) {
  const std::string file = EncodeModelFile(LineModel(2)).value();
  for (size_t i = 0; i < file.size(); ++i) {
    std::string changed = file;
    changed[i] ^= 1;
    EXPECT_FALSE(DecodeModelFile(changed, "it").ok()) << i;
    EXPECT_THAT(DecodeModelFile(file.substr(0, i), "it").status(),
                FailsWith(absl::StatusCode::kDataLoss, "it is damaged"));
  }
}

TEST(ModelFile, ANewerFormatIsRefusedByName) {
  std::string file = EncodeModelFile(LineModel(2)).value();
  file[8] = 7;
  EXPECT_THAT(DecodeModelFile(file, "it").status(),
              FailsWith(absl::StatusCode::kFailedPrecondition, "it is in format 7"));
}

TEST(ModelFile, PartsThatDoNotFitAreRefusedDespiteAGoodChecksum) {
  StoredModel stored = LineModel(2);
  stored.model.coefficients.push_back(1);
  EXPECT_EQ(DecodeModelFile(EncodeModelFile(stored).value(), "it").status().code(),
            absl::StatusCode::kDataLoss);
}

TEST(ModelFile, WhateverLoadsIsSafeToUse) {
  const std::string file = EncodeModelFile(LineModel(2)).value();
  const Table row = Table::Create({{"x", Numbers{std::vector<double>{1}}}}).value();
  std::mt19937 random(1);
  int refused = 0;
  int answered = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string body = file.substr(kHeaderBytes);
    body[random() % body.size()] = static_cast<char>(random() % 128);  // protobuf logs bad UTF-8
    const auto stored = DecodeModelFile(file.substr(0, 12) + Sha256::Of(body) + body, "it");
    refused += !stored.ok();
    if (!stored.ok()) continue;
    answered += Predict(stored->model, row, {.contributions = true}).ok() &&
                ListCoefficients(stored->model).ok();
  }
  EXPECT_GT(refused, 0);
  EXPECT_GT(answered, 0);
}

}  // namespace
}  // namespace linserve::server
