#include "server/codec/model_format.h"

#include <algorithm>

#include "core/features/tokenizer.h"
#include "server/codec/known_fields.h"

namespace linserve::server {
namespace {

uint32_t TokenizerNeeded(const storage::v1::Model& model) {
  uint32_t version = 0;
  for (const storage::v1::FeatureMap& map : model.features().maps()) {
    version = std::max(
        {version, map.bag_of_words().tokenizer_version(), map.word_vectors().tokenizer_version()});
  }
  return version;
}

}  // namespace

void RestoreNewSpecFields(storage::v1::Model& model) {
  if (!model.has_whole_spec() || !CheckKnownFields(model.whole_spec(), "").ok()) return;
  model.mutable_info()->mutable_spec()->Swap(model.mutable_whole_spec());
  model.clear_whole_spec();
}

absl::Status CheckUnderstood(const storage::v1::Model& model) {
  RETURN_IF_ERROR(CheckKnownFields(model.info().spec(), "spec"));
  RETURN_IF_ERROR(CheckKnownFields(model.features(), "features"));
  if (TokenizerNeeded(model) <= kTokenizerVersion) return absl::OkStatus();
  return InvalidArgument("it needs tokeniser version {}, and this server has version {}",
                         TokenizerNeeded(model), kTokenizerVersion);
}

}  // namespace linserve::server
