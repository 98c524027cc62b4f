#include "client/cli/report/report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "client/cli/commands/prediction_stream.h"
#include "client/cli/commands/statistics_tables.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "client/cli/output/evaluation_text.h"
#include "client/cli/output/json.h"
#include "client/cli/output/model_text.h"
#include "client/cli/report/offline_page.h"
#include "files/flags/advice.h"
#include "files/text/failure.h"

namespace linserve::cli {
namespace {

using Json = nlohmann::json;

v1::PredictResponse PredictChunks(Connection& connection, const v1::ModelInfo& model,
                                  const std::vector<Chunk>& chunks,
                                  const v1::PredictOptions& options) {
  v1::PredictRequest request;
  request.set_model(PinnedName(model));
  request.set_trial(true);
  *request.mutable_options() = options;
  v1::PredictResponse all;
  size_t sent = 0;
  StreamPredictions(
      connection, request,
      [&] { return sent < chunks.size() ? std::optional(chunks[sent++]) : std::nullopt; },
      [&](const v1::PredictResponse& reply) { all.MergeFrom(reply); });
  return all;
}

std::vector<double> SampledNumbers(const std::vector<Chunk>& sample, size_t column) {
  std::vector<double> numbers;
  for (const Chunk& chunk : sample) {
    const std::vector<double>& more = chunk.columns[column].numbers;
    numbers.insert(numbers.end(), more.begin(), more.end());
  }
  return numbers;
}

// Numbers or labels, with null for a missing cell.
Json SampledCells(const std::vector<Chunk>& sample, size_t column) {
  Json cells = SampledNumbers(sample, column);
  for (const Chunk& chunk : sample) {
    for (const int32_t code : chunk.columns[column].codes) {
      cells.push_back(code < 0 ? Json() : Json(chunk.columns[column].dictionary[code]));
    }
  }
  return cells;
}

std::vector<double> EvenSteps(std::vector<double> values, size_t count) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return {};
  const auto [low, high] = std::ranges::minmax(values);
  std::vector<double> steps;
  for (size_t i = 0; i < count && low < high; ++i) {
    steps.push_back(std::lerp(low, high, static_cast<double>(i) / static_cast<double>(count - 1)));
  }
  return steps;
}

// The model's answers over the range of its one or two numeric inputs. The first varies fastest.
Json FittedGrid(Connection& connection, const v1::ModelInfo& model,
                const std::vector<Chunk>& sample, const v1::Decision& decision) {
  const auto& inputs = model.schema().inputs();
  Json grid;
  Chunk points{.rows = 1};
  std::vector<std::vector<double>> axes;
  for (int i = 0; i < inputs.size(); ++i) {
    grid["points"].push_back(SampledNumbers(sample, i));
    axes.push_back(EvenSteps(SampledNumbers(sample, i), inputs.size() == 1 ? 300 : 140));
    points.rows *= axes.back().size();
  }
  if (points.rows == 0) return nullptr;
  for (size_t i = 0, stride = 1; i < axes.size(); stride *= axes[i++].size()) {
    ChunkColumn& column = points.columns.emplace_back(ChunkColumn{.name = inputs[i].name()});
    for (size_t row = 0; row < points.rows; ++row) {
      column.numbers.push_back(axes[i][row / stride % axes[i].size()]);
    }
  }
  v1::PredictOptions options;
  options.set_omit_probabilities(inputs.size() > 1);
  if (decision.ByteSizeLong() > 0) *options.mutable_decision() = decision;
  const v1::PredictResponse answers = PredictChunks(connection, model, {points}, options);
  grid["axes"] = axes;
  grid["values"] = answers.values();
  grid["probabilities"] = answers.probabilities();
  const auto& classes = model.schema().classes();
  for (const std::string& label : answers.labels()) {
    grid["classes"].push_back(std::ranges::find(classes, label) - classes.begin());
  }
  return grid;
}

bool HasFewNumericInputs(const v1::Schema& schema) {
  return schema.inputs_size() >= 1 && schema.inputs_size() <= 2 &&
         std::ranges::all_of(schema.inputs(), [](const v1::InputColumn& input) {
           return input.type() == v1::COLUMN_TYPE_NUMBER;
         });
}

Json LargestCoefficients(Connection& connection, const v1::ModelInfo& model) {
  v1::ListCoefficientsRequest request;
  request.set_model(PinnedName(model));
  request.set_largest_first(true);
  request.set_page_size(20);
  v1::ListCoefficientsResponse page;
  connection.Check(
      connection.models().ListCoefficients(Call(connection).context(), request, &page));
  return Json::parse(ToJson(page))["coefficients"];
}

// The effects of the first coefficients to enter a lasso's path, at each lambda above zero.
Json PathLines(Connection& connection, const v1::ModelInfo& model) {
  constexpr size_t kMostLines = 40;
  std::vector<double> lambdas;
  std::vector<std::string> names;
  std::map<std::pair<std::string, double>, double> effects;
  const v1::GetPathResponse path = FetchPath(connection, model);
  for (const v1::PathCoefficient& one : path.coefficients()) {
    if (one.lambda() == 0) continue;
    if (lambdas.empty() || lambdas.back() != one.lambda()) lambdas.push_back(one.lambda());
    if (one.effect() == 0) continue;
    const std::string name =
        model.schema().outputs_size() > 1 ? one.output() + ": " + one.feature() : one.feature();
    if (std::ranges::count(names, name) == 0) {
      if (names.size() == kMostLines) continue;
      names.push_back(name);
    }
    effects[{name, one.lambda()}] = one.effect();
  }
  Json lines;
  for (const std::string& name : names) {
    lines.push_back({{"name", name}});
    for (const double lambda : lambdas) lines.back()["effects"].push_back(effects[{name, lambda}]);
  }
  return names.empty() ? Json() : Json{{"lambdas", lambdas}, {"lines", lines}};
}

// The most important terms, if the model has a table among its features.
Json StrongestEffects(Connection& connection, const v1::ModelInfo& model) {
  const v1::FeatureSpec& features = model.spec().features();
  const auto is_table = [](const v1::FeatureMap& map) {
    return map.has_spline() || map.has_bins() || map.has_interaction();
  };
  if (!features.automatic() && std::ranges::none_of(features.maps(), is_table)) return nullptr;
  v1::ListEffectsRequest request;
  request.set_model(PinnedName(model));
  request.set_page_size(61);  // the intercept and twenty rows of panels
  v1::ListEffectsResponse page;
  connection.Check(connection.models().ListEffects(Call(connection).context(), request, &page));
  return Json::parse(ToJson(page));
}

// JSON that cannot end the script element around it.
std::string ScriptSafe(const Json& data) {
  std::string safe;
  for (const char c : data.dump(-1, ' ', true, Json::error_handler_t::replace)) {
    c == '<' ? safe += "\\u003c" : safe += c;
  }
  return safe;
}

}  // namespace

void WriteReport(const std::string& path, Connection& connection, const v1::ModelInfo& model,
                 const v1::Decision& decision, const v1::EvaluateResponse& evaluation,
                 const std::vector<Chunk>& sample) {
  Json data = {{"model", Json::parse(ToJson(model))},
               {"method", DescribeMethod(model.spec())},
               {"rule", DescribeRule(model, decision)},
               {"warnings", Json::array()},
               {"result", Json::parse(ToJson(evaluation))},
               {"effects", StrongestEffects(connection, model)},
               {"coefficients", LargestCoefficients(connection, model)},
               {"path", PathLines(connection, model)}};
  for (const auto* warnings : {&model.warnings(), &evaluation.warnings()}) {
    for (const v1::Warning& warning : *warnings) data["warnings"].push_back(Advice(warning));
  }
  for (const Headline& line : Headlines(evaluation)) {
    data["headlines"].push_back({{"metric", line.metric},
                                 {"target", line.target},
                                 {"model", line.model},
                                 {"baseline", line.baseline}});
  }
  const bool regression = model.schema().classes().empty();
  const bool drawable = HasFewNumericInputs(model.schema());
  for (int i = 0; (regression || drawable) && i < model.spec().targets_size(); ++i) {
    data["actual"].push_back(SampledCells(sample, model.schema().inputs_size() + i));
  }
  if (regression) data["predicted"] = PredictChunks(connection, model, sample, {}).values();
  try {
    if (drawable) data["grid"] = FittedGrid(connection, model, sample, decision);
  } catch (const Failure& failure) {
    // A derived ratio, say, may be undefined between the rows.
    Warn(fmt::format("the report leaves out the picture of the fit: {}", failure.what()));
  }

  WriteFile(path, fmt::format("{}{}{}", kPageHead, ScriptSafe(data), kPageTail));
}

}  // namespace linserve::cli
