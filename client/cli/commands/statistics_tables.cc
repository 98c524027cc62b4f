#include "client/cli/commands/statistics_tables.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/output/table_writer.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::cli {
namespace {

using ModelStub = v1::ModelService::Stub;

template <typename Request, typename Response>
Response AllPages(Connection& connection, const v1::ModelInfo& model,
                  grpc::Status (ModelStub::*method)(grpc::ClientContext*, const Request&,
                                                    Response*),
                  std::optional<double> confidence_level = {}, Request request = {}) {
  request.set_model(PinnedName(model));
  if constexpr (requires { request.confidence_level(); }) {
    if (confidence_level) request.set_confidence_level(*confidence_level);
  }
  Response all;
  do {
    Response page;
    connection.Check((connection.models().*method)(Call(connection).context(), request, &page));
    request.set_page_token(page.next_page_token());
    all.MergeFrom(page);
  } while (!request.page_token().empty());
  all.clear_next_page_token();
  return all;
}

double Given(bool has, double value) { return has ? value : NAN; }

// The most levels that a row has after its first, and at least one.
int FurtherLevels(const v1::GetRatingTableResponse& reply) {
  int most = 1;
  for (const v1::Rating& row : reply.ratings()) most = std::max(most, row.further_levels_size());
  return most;
}

std::string FurtherLevel(const v1::Rating& row, int position) {
  return position < row.further_levels_size() ? row.further_levels(position) : "";
}

// Lines for people about the whole fit.
std::vector<std::string> FitLines(const v1::GetInferenceResponse& reply,
                                  const std::string& errors) {
  std::vector<std::string> lines;
  if (!errors.empty()) lines.push_back("standard errors: " + errors);
  const bool several = reply.statistics_size() > 1;
  for (const v1::Estimate& row : reply.estimates()) {
    if (row.note().empty()) continue;
    lines.push_back(fmt::format("no test of {}{}: {}", row.feature(),
                                several ? " for " + row.output() : "", row.note()));
  }
  for (const v1::JointTest& test : reply.joint_tests()) {
    const std::string distribution =
        test.has_denominator_degrees_of_freedom()
            ? fmt::format("F({}, {:g})", test.degrees_of_freedom(),
                          test.denominator_degrees_of_freedom())
            : fmt::format("chi-squared({})", test.degrees_of_freedom());
    lines.push_back(fmt::format("joint test of {}{}: {} {:.6g}, p {:.3g}", test.column(),
                                several ? " for " + test.output() : "", distribution,
                                test.statistic(), test.p_value()));
  }
  for (const v1::FitStatistics& fit : reply.statistics()) {
    std::vector<const google::protobuf::FieldDescriptor*> fields;
    fit.GetReflection()->ListFields(fit, &fields);
    std::vector<std::string> figures;
    for (const google::protobuf::FieldDescriptor* field : fields) {
      if (field->type() != google::protobuf::FieldDescriptor::TYPE_DOUBLE) continue;
      figures.push_back(
          fmt::format("{} {:.8g}", field->name(), fit.GetReflection()->GetDouble(fit, field)));
    }
    lines.push_back(fmt::format("fit of {}: {}", fit.output(), fmt::join(figures, ", ")));
  }
  return lines;
}

}  // namespace

void ShowInference(Connection& connection, const v1::ModelInfo& model, const TableOptions& options,
                   bool ratios) {
  const auto reply =
      AllPages(connection, model, &ModelStub::GetInference, options.confidence_level);
  if (options.json) return PrintJson(reply);
  if (ratios && std::ranges::none_of(reply.estimates(), &v1::Estimate::has_ratio)) {
    Fail("--ratios needs scores that are log odds or log means, and this model's are neither");
  }
  std::vector<std::string> header = {"output",  "feature", "estimate", "std_error", "statistic",
                                     "p_value", "lower",   "upper",    "reference"};
  if (ratios) header.insert(header.end(), {"ratio", "ratio_lower", "ratio_upper"});
  const auto table = MakeTableWriter(header, options.raw);
  for (const v1::Estimate& row : reply.estimates()) {
    const v1::Inference& test = row.inference();
    table->Text(row.output());
    table->Text(row.feature());
    table->Number(row.has_untested() ? row.untested()
                                     : Given(row.has_inference(), test.estimate()));
    for (const double x :
         {test.std_error(), test.statistic(), test.p_value(), test.lower(), test.upper()}) {
      table->Number(Given(row.has_inference(), x));
    }
    table->Text(test.reference());
    if (!ratios) continue;
    for (const double x : {row.ratio(), row.ratio_lower(), row.ratio_upper()})
      table->Number(Given(row.has_ratio(), x));
  }
  table->Finish();
  // In a pipe the table stays one CSV file, and the rest goes to standard error.
  const bool together = OutputIsTerminal() && !options.raw;
  together ? Print("\n") : FlushOutput();
  for (const std::string& line : FitLines(reply, model.summary().standard_errors()))
    together ? Print(Printable(line) + '\n') : Note(line);
}

void ShowRatingTable(Connection& connection, const v1::ModelInfo& model,
                     const TableOptions& options) {
  const auto reply =
      AllPages(connection, model, &ModelStub::GetRatingTable, options.confidence_level);
  if (options.json) return PrintJson(reply);
  std::vector<std::string> header = {"column", "level",    "relativity", "lower",
                                     "upper",  "exposure", "claims"};
  const int further = FurtherLevels(reply);
  for (int a = 0; a < further; ++a) header.push_back(fmt::format("level{}", a + 2));
  header.emplace_back("reading");
  const auto table = MakeTableWriter(header, options.raw);
  for (const v1::Rating& row : reply.ratings()) {
    table->Text(row.column());
    table->Text(row.level());
    for (const double x : {row.relativity(), Given(row.has_lower(), row.lower()),
                           Given(row.has_upper(), row.upper()), row.exposure(), row.claims()}) {
      table->Number(x);
    }
    for (int a = 0; a < further; ++a) table->Text(FurtherLevel(row, a));
    table->Text(row.reading());
  }
  table->Finish();
}

void ShowScorecard(Connection& connection, const v1::ModelInfo& model, const TableOptions& options,
                   const v1::PointScale& scale) {
  v1::GetRatingTableRequest request;
  *request.mutable_scale() = scale;
  const auto reply =
      AllPages(connection, model, &ModelStub::GetRatingTable, options.confidence_level, request);
  if (options.json) return PrintJson(reply);
  std::vector<std::string> header = {"term", "value", "value2", "points"};
  const int further = FurtherLevels(reply);
  for (int a = 1; a < further; ++a) header.push_back(fmt::format("value{}", a + 2));
  const auto table = MakeTableWriter(header, options.raw);
  std::map<std::string, std::vector<std::string>> readings;
  for (const v1::Rating& row : reply.ratings()) {
    table->Text(row.column());
    table->Text(row.level());
    table->Text(FurtherLevel(row, 0));
    table->Number(row.points());
    for (int a = 1; a < further; ++a) table->Text(FurtherLevel(row, a));
    std::vector<std::string>& terms = readings[row.reading()];
    if (terms.empty() || terms.back() != row.column()) terms.push_back(row.column());
  }
  table->Finish();
  FlushOutput();
  readings.erase("");
  for (const auto& [reading, terms] : readings)
    Note(fmt::format("for {}: {}", fmt::join(terms, ", "), reading));
}

void WriteDossier(Connection& connection, const v1::ModelInfo& model, const std::string& path) {
  const auto reply = AllPages(connection, model, &ModelStub::GetDossier);
  WriteFile(path, fmt::to_string(fmt::join(reply.pieces(), "")));
  Note(fmt::format("the dossier is in {}", path));
}

void ShowPath(Connection& connection, const v1::ModelInfo& model, const TableOptions& options) {
  const auto reply = AllPages(connection, model, &ModelStub::GetPath);
  if (options.json) return PrintJson(reply);
  const auto table = MakeTableWriter({"lambda", "output", "feature", "coefficient"}, options.raw);
  for (const v1::PathCoefficient& row : reply.coefficients()) {
    table->Number(row.lambda());
    table->Text(row.output());
    table->Text(row.feature());
    table->Number(row.coefficient());
  }
  table->Finish();
}

v1::GetPathResponse FetchPath(Connection& connection, const v1::ModelInfo& model) {
  return model.summary().has_path() ? AllPages(connection, model, &ModelStub::GetPath)
                                    : v1::GetPathResponse();
}

void ShowEffects(Connection& connection, const v1::ModelInfo& model, const TableOptions& options) {
  v1::ListEffectsResponse reply = AllPages(connection, model, &ModelStub::ListEffects);
  *reply.mutable_outputs() = model.schema().outputs();  // each page has them
  if (options.json) return PrintJson(reply);
  // The columns for axes after the second go last, and only where a term has them.
  int axes = 2;
  for (const v1::Effect& effect : reply.effects()) axes = std::max(axes, effect.axes_size());
  std::vector<std::string> header = {"output", "term", "value", "value2", "effect"};
  for (int a = 2; a < axes; ++a) header.push_back(fmt::format("value{}", a + 1));
  const auto table = MakeTableWriter(header, options.raw);
  const auto write_slot = [&](const v1::Effect& effect, int a, int cell) {
    if (a >= effect.axes_size()) return table->Text("");
    for (int later = a + 1; later < effect.axes_size(); ++later)
      cell /= effect.axes(later).labels_size();
    const v1::EffectAxis& axis = effect.axes(a);
    const int slot = cell % axis.labels_size();
    const bool number = slot < axis.knots_size() && !axis.labels(slot).ends_with('Z');
    number ? table->Number(axis.knots(slot)) : table->Text(axis.labels(slot));
  };
  const int outputs = reply.outputs_size();
  for (int k = 0; k < outputs; ++k) {
    for (const v1::Effect& effect : reply.effects()) {
      for (int cell = 0; cell < effect.values_size() / outputs; ++cell) {
        table->Text(reply.outputs(k));
        table->Text(effect.term());
        write_slot(effect, 0, cell);
        write_slot(effect, 1, cell);
        table->Number(effect.values(cell * outputs + k));
        for (int a = 2; a < axes; ++a) write_slot(effect, a, cell);
      }
    }
  }
  table->Finish();
}

}  // namespace linserve::cli
