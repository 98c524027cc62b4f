#include "server/codec/model_format.h"

#include <string>

#include <google/protobuf/unknown_field_set.h>

#include "server/codec/sha256.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

class ModelFormat : public testing::Test {
 protected:
  ModelFormat() { EXPECT_TRUE(message_.ParseFromString(file_.substr(44))); }

  v1::Spec& spec() { return *message_.mutable_info()->mutable_spec(); }
  static void AddUnknownField(google::protobuf::Message& message) {
    message.GetReflection()->MutableUnknownFields(&message)->AddVarint(999, 1);
  }
  absl::Status Load() const {
    const std::string body = message_.SerializeAsString();
    return DecodeModelFile(file_.substr(0, 12) + Sha256::Of(body) + body, "it").status();
  }
  static auto IsNewer() { return FailsWith(absl::StatusCode::kFailedPrecondition, "it is newer"); }

  const std::string file_ = EncodeModelFile(LineModel(2)).value();
  storage::v1::Model message_;
};

TEST_F(ModelFormat, EveryModelIsInTheNewestFormat) { EXPECT_EQ(file_[8], kModelFormat); }

TEST_F(ModelFormat, AnUnknownLossIsNewer) {
  spec().mutable_loss()->set_kind(static_cast<v1::Loss>(999));
  EXPECT_THAT(Load(), IsNewer());
}

TEST_F(ModelFormat, AnUnknownMapIsNewer) {
  AddUnknownField(*message_.mutable_features()->add_maps());
  EXPECT_THAT(Load(), IsNewer());
}

TEST_F(ModelFormat, ALaterTokenizerIsNewer) {
  message_.mutable_features()->add_maps()->mutable_bag_of_words()->set_tokenizer_version(999);
  EXPECT_THAT(Load(), IsNewer());
}

TEST_F(ModelFormat, TheWholeSpecOfAModelOfFormat1TakesThePlaceOfItsPart) {
  message_.mutable_whole_spec()->mutable_solver()->set_kind(v1::SOLVER_SGD);
  RestoreNewSpecFields(message_);
  EXPECT_EQ(spec().solver().kind(), v1::SOLVER_SGD);
}

TEST_F(ModelFormat, UnknownDescriptionsAreIgnored) {
  AddUnknownField(message_);
  AddUnknownField(*message_.mutable_info()->mutable_summary());
  EXPECT_TRUE(Load().ok());
}

}  // namespace
}  // namespace linserve::server
