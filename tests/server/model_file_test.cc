#include "server/codec/model_file.h"

#include "server/codec/sha256.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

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
    // The checksum does not cover the format, and an earlier number reads as the same model.
    const absl::StatusOr<StoredModel> read = DecodeModelFile(changed, "it");
    EXPECT_TRUE(i == 8 ? EncodeModelFile(read.value()).value() == file : !read.ok()) << i;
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

}  // namespace
}  // namespace linserve::server
