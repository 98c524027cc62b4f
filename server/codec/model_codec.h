#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/coefficients.h"
#include "core/model/model.h"
#include "linserve/v1/model.pb.h"

namespace linserve::server {

// Where a model came from. It travels with the model between servers.
struct Provenance {
  int64_t create_micros = 0;  // since 1970
  std::map<std::string, std::string> tags;
  std::string data_fingerprint;
  std::optional<v1::Spec> given_spec;  // before the server chose anything
  std::string like;
  std::string updated_from;
  double forget = 0;
  std::vector<v1::LoggedSpan> trained_on_log;
  std::vector<v1::Edit> edits;
  std::vector<std::string> combined_from;
};

void EncodeInputs(const Schema& inputs, v1::Schema* message);
Schema DecodeInputs(const v1::Schema& message);

// Fills in everything but the name, version and aliases.
void EncodeModelInfo(const Model& model, const Provenance& provenance, v1::ModelInfo* info);

// The reverse, for the parts of a model that its description holds.
absl::Status DecodeModelInfo(const v1::ModelInfo& info, Model* model, Provenance* provenance);

// Sets the message's `validation`, if validation chose a candidate.
template <typename Message>
void EncodeValidationFigure(const FitSummary& summary, Message* message) {
  if (!summary.validation) return;
  for (const Candidate& candidate : summary.validation->candidates) {
    if (!candidate.chosen) continue;
    message->mutable_validation()->set_metric(summary.validation->metric);
    message->mutable_validation()->set_error(candidate.validation_error);
    message->mutable_validation()->set_spread(candidate.validation_spread);
  }
}

void EncodeTime(int64_t micros, google::protobuf::Timestamp* message);

}  // namespace linserve::server
