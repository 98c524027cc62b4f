#include "server/inference/outputs.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <string>

#include <absl/strings/numbers.h>

#include "core/data/spelling.h"
#include "server/inference/raw_tensor.h"

namespace linserve::server {
namespace {

const char* NameOf(Output output) {
  constexpr std::array kNames = {"predict", "predict_proba", "classes", "decision_function"};
  return kNames.at(static_cast<size_t>(output));
}

std::vector<Output> OutputsOf(const Model& model) {
  using enum Output;
  if (!model.is_classifier()) return {kPredict};
  if (!model.HasProbabilities()) return {kPredict, kClasses, kDecisionFunction};
  return {kPredict, kPredictProba, kClasses, kDecisionFunction};
}

bool HoldsLabels(const Model& model, Output output) {
  return output == Output::kClasses || (output == Output::kPredict && model.is_classifier());
}

std::string DatatypeOf(const Model& model, Output output) {
  if (!HoldsLabels(model, output)) return "FP64";
  if (!model.numeric_classes) return "BYTES";
  const auto is_whole = [](const std::string& label) {
    int64_t value = 0;
    return absl::SimpleAtoi(label, &value);
  };
  return std::ranges::all_of(model.classes, is_whole) ? "INT64" : "FP64";
}

template <typename Tensor>
void DescribeOutput(const Model& model, Output output, int64_t rows, Tensor* tensor) {
  tensor->set_name(NameOf(output));
  tensor->set_datatype(DatatypeOf(model, output));
  if (output != Output::kClasses) tensor->add_shape(rows);
  if (output == Output::kClasses || output == Output::kPredictProba) {
    tensor->add_shape(static_cast<int64_t>(model.classes.size()));
  } else if (!HoldsLabels(model, output) && model.output_count() > 1) {
    tensor->add_shape(static_cast<int64_t>(model.output_count()));
  }
}

// Puts elements into `raw` or, if that is null, into the tensor's contents.
struct ElementWriter {
  inference::ModelInferResponse::InferOutputTensor* tensor;
  std::string* raw;

  void Add(double value) const {
    if (raw != nullptr) return AppendRawNumber(value, *raw);
    tensor->mutable_contents()->add_fp64_contents(value);
  }
  void Add(int64_t value) const {
    if (raw != nullptr) return AppendRawNumber(value, *raw);
    tensor->mutable_contents()->add_int64_contents(value);
  }
  void Add(const std::string& value) const {
    if (raw != nullptr) return AppendRawString(value, *raw);
    tensor->mutable_contents()->add_bytes_contents(value);
  }

  void AddAll(std::span<const double> values) const {
    for (const double value : values) Add(value);
  }

  void AddLabels(const Model& model, std::span<const int32_t> positions) const {
    const bool whole = tensor->datatype() == "INT64";
    for (const int32_t position : positions) {
      const std::string& label = model.classes[position];
      if (int64_t value = 0; whole && absl::SimpleAtoi(label, &value)) {
        Add(value);
      } else if (model.numeric_classes) {
        Add(ParseNumber(label).value_or(0));
      } else {
        Add(label);
      }
    }
  }
};

absl::Status CheckExtensions(
    const inference::ModelInferRequest::InferRequestedOutputTensor& asked) {
  for (const char* name : {"classification", "shared_memory_region"}) {
    if (asked.parameters().count(name) == 0) continue;
    return InvalidArgument("output {}: this server does not take the parameter '{}'",
                           Quoted(asked.name()), name);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Output>> ChooseOutputs(const Model& model,
                                                  const inference::ModelInferRequest& request) {
  std::vector<Output> all = OutputsOf(model);
  if (request.outputs().empty()) return all;
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), NameOf);
  std::vector<Output> chosen;
  for (const auto& asked : request.outputs()) {
    RETURN_IF_ERROR(CheckExtensions(asked));
    const auto found = std::ranges::find(names, asked.name());
    if (found == names.end()) {
      return InvalidArgument("there is no output {}; this model has {}", Quoted(asked.name()),
                             QuotedList(names));
    }
    const Output output = all[found - names.begin()];
    if (std::ranges::count(chosen, output) > 0) {
      return InvalidArgument("the output {} is asked for twice", Quoted(asked.name()));
    }
    chosen.push_back(output);
  }
  return chosen;
}

PredictOptions OptionsFor(const std::vector<Output>& outputs) {
  return {.omit_probabilities = std::ranges::count(outputs, Output::kPredictProba) == 0,
          .scores = std::ranges::count(outputs, Output::kDecisionFunction) > 0};
}

void EncodeOutputs(const Model& model, const Predictions& predictions,
                   const std::vector<Output>& outputs, bool raw,
                   inference::ModelInferResponse* response) {
  for (const Output output : outputs) {
    const ElementWriter writer{response->add_outputs(),
                               raw ? response->add_raw_output_contents() : nullptr};
    DescribeOutput(model, output, static_cast<int64_t>(predictions.rows), writer.tensor);
    if (output == Output::kClasses) {
      std::vector<int32_t> positions(model.classes.size());
      std::iota(positions.begin(), positions.end(), 0);
      writer.AddLabels(model, positions);
    } else if (HoldsLabels(model, output)) {
      writer.AddLabels(model, predictions.labels);
    } else if (output == Output::kPredict) {
      writer.AddAll(predictions.values);
    } else {
      writer.AddAll(output == Output::kPredictProba ? predictions.probabilities
                                                    : predictions.scores);
    }
  }
}

void DescribeOutputs(const Model& model, inference::ModelMetadataResponse* metadata) {
  for (const Output output : OutputsOf(model)) {
    DescribeOutput(model, output, -1, metadata->add_outputs());
  }
}

}  // namespace linserve::server
