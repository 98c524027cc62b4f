#pragma once

#include <string>

#include "linserve/v1/model.pb.h"

namespace linserve::cli {

// What was inferred, what was chosen and how good the model is, in a few lines.
void PrintModelSummary(const v1::ModelInfo& model);

// The summary, then the inputs, every candidate, the warnings and the resolved spec.
void PrintModelDetails(const v1::ModelInfo& model);

// Why the model has no standard errors and what would give them. Empty where it has them.
std::string InferenceNote(const v1::ModelInfo& model);

// Such as "classification with the logistic loss, softmax".
std::string DescribeMethod(const v1::Spec& spec);
// The threshold or costs that are given, or else those of the model. Empty without either.
std::string DescribeRule(const v1::ModelInfo& model, const v1::Decision& given);
std::string TaskName(v1::Task task);
std::string TimeText(const google::protobuf::Timestamp& time);

// Says which version the bare name serves. 0 is none.
void PrintServed(const std::string& name, uint64_t version);

}  // namespace linserve::cli
