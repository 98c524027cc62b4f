#include "client/cli/output/model_text.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <vector>

#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/output/table_writer.h"
#include "files/flags/advice.h"
#include "files/text/unicode.h"

namespace linserve::cli {
namespace {

// "LOSS_SQUARED_HINGE" without "LOSS_" is "squared-hinge", as in the flags.
std::string EnumWord(std::string_view name, std::string_view prefix) {
  std::string word(name.substr(std::min(prefix.size(), name.size())));
  for (char& c : word) c = c == '_' ? '-' : static_cast<char>(std::tolower(c));
  return word;
}

std::string TypeName(v1::ColumnType type) {
  return EnumWord(v1::ColumnType_Name(type), "COLUMN_TYPE_");
}

template <typename Names>
std::string ShortList(const Names& names) {
  const size_t count = names.size();
  const size_t shown = count > 8 ? 6 : count;
  const std::string list = fmt::to_string(fmt::join(names.begin(), names.begin() + shown, ", "));
  return shown == count ? list : fmt::format("{} and {} more", list, count - shown);
}

void PrintFact(std::string_view label, std::string_view text) {
  if (!text.empty()) Print(fmt::format("  {:<12}{}\n", label, Printable(text)));
}

void PrintInputsByType(const v1::ModelInfo& model) {
  const v1::Schema& schema = model.schema();
  std::map<v1::ColumnType, std::vector<std::string>> names;
  std::set<std::string> featureless;
  for (const v1::RoleColumn& column : schema.roles()) {
    if (column.role() == v1::COLUMN_ROLE_TARGET) continue;
    const v1::WeightMeaning meaning = model.spec().inference().weights_are();
    const bool weights =
        column.role() == v1::COLUMN_ROLE_WEIGHT && meaning != v1::WEIGHT_MEANING_UNSPECIFIED;
    PrintFact(EnumWord(v1::ColumnRole_Name(column.role()), "COLUMN_ROLE_"),
              weights ? fmt::format("{} ({})", column.name(),
                                    EnumWord(v1::WeightMeaning_Name(meaning), "WEIGHT_MEANING_"))
                      : column.name());
    const bool named = std::ranges::count(model.spec().inputs().only(), column.name()) > 0;
    if (column.role() != v1::COLUMN_ROLE_TIME && !named) featureless.insert(column.name());
  }
  for (const v1::InputColumn& input : schema.inputs()) {
    if (featureless.contains(input.name())) continue;
    const std::string& zone = input.time_zone();
    names[input.type()].push_back(input.name() + (zone.empty() ? "" : " in " + zone));
  }
  for (const auto& [type, columns] : names) PrintFact(TypeName(type), ShortList(columns));
}

std::string DescribeClasses(const v1::ModelInfo& model) {
  const v1::Schema& schema = model.schema();
  if (schema.classes_size() != 2) return ShortList(schema.classes());
  const v1::LossSpec& loss = model.spec().loss();
  return fmt::format("{} (positive: {})", ShortList(schema.classes()),
                     loss.has_positive_class() ? loss.positive_class() : schema.classes(1));
}

std::string DescribeValidation(const v1::ValidationReport& report, const v1::ValidationSpec& spec) {
  std::string text =
      report.method() == v1::VALIDATION_METHOD_K_FOLD
          ? fmt::format("{} folds", report.folds())
          : EnumWord(v1::ValidationMethod_Name(report.method()), "VALIDATION_METHOD_");
  if (!spec.group_column().empty()) text += ", grouped by " + spec.group_column();
  if (!spec.time_column().empty()) text += ", in the order of " + spec.time_column();
  return text;
}

// The validation error of each order of automatic terms, with its change from the last.
std::string DescribeOrders(const v1::ValidationReport& report) {
  std::vector<std::string> parts;
  double last = 0;
  for (const v1::Candidate& candidate : report.candidates()) {
    std::string kind = "plain";
    for (const v1::MapSetting& setting : candidate.settings()) {
      if (setting.value() > 0) kind = setting.name();
    }
    const double error = candidate.validation_error();
    parts.push_back(fmt::format("{} {}", kind, Figure(error)));
    if (last > 0)
      parts.back() += fmt::format(" ({:+.1f}%{})", 100 * (error / last - 1),
                                  candidate.chosen() ? ", chosen" : "");
    last = error;
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

void PrintChoices(const v1::ModelInfo& model) {
  const v1::ValidationReport& report = model.summary().validation();
  std::string chosen = "lambda " + Figure(model.summary().lambda());
  if (const double ratio = model.spec().penalty().l1_ratio(); ratio > 0) {
    chosen += ", l1-ratio " + Figure(ratio);
  }
  const auto best = std::ranges::find_if(report.candidates(), &v1::Candidate::chosen);
  if (best == report.candidates().end()) return PrintFact("setting", chosen);
  const bool automatic = model.spec().features().automatic();
  if (automatic) chosen = "automatic features, with a penalty for each term";
  for (const v1::MapSetting& setting : best->settings()) {
    if (automatic) break;  // the counts are those of a fold
    const std::string name = setting.name() == "gaussians" ? "Gaussians" : setting.name();
    chosen += name == "degree" ? fmt::format(", degree {}", setting.value())
                               : fmt::format(", {} {}", setting.value(), name);
  }
  if (report.candidates_size() > 1) {
    const bool best_wins = model.spec().validation().select() != v1::SELECTION_ONE_SE;
    chosen += fmt::format(" ({} of {} candidates)",
                          best_wins ? "best" : "within one standard error of the best",
                          report.candidates_size());
  }
  PrintFact("setting", chosen);
  PrintFact("validation",
            fmt::format("{} {} +/- {} ({}{})", report.metric(), Figure(best->validation_error()),
                        Figure(best->validation_spread()),
                        DescribeValidation(report, model.spec().validation()),
                        model.spec().control_columns().empty() ? "" : ", with the controls"));
  if (automatic) PrintFact("by order", DescribeOrders(report));
}

void PrintTerms(const v1::FitSummary& summary) {
  std::vector<std::string> terms;
  for (const v1::TermImportance& term : summary.terms()) {
    terms.push_back(fmt::format("{} {:.3g}", term.term(), term.importance()));
  }
  PrintFact("terms", ShortList(terms));
  if (summary.curve_gain() == 0) return;
  PrintFact("hint",
            fmt::format("curves would remove about {:.0f}% of the loss: try --features auto",
                        100 * summary.curve_gain()));
}

void PrintFit(const v1::FitSummary& summary) {
  std::vector<std::string> metrics;
  for (const auto& metric : summary.training_metrics()) {
    metrics.push_back(fmt::format("{} {}", metric.first, Figure(metric.second)));
  }
  std::ranges::sort(metrics);
  PrintFact("training", fmt::to_string(fmt::join(metrics, ", ")));
  PrintFact("solver", fmt::format("{}, {} after {} passes, {:.3f} s", summary.solver(),
                                  summary.converged() ? "converged" : "NOT converged",
                                  summary.passes(), summary.fit_seconds()));
}

void PrintEdit(const v1::Edit& edit) {
  std::string text =
      fmt::format("{}, with {} of its effects changed", edit.source(), edit.change_count());
  if (!edit.dropped_terms().empty()) text += ", dropped " + ShortList(edit.dropped_terms());
  if (!edit.reason().empty()) text += fmt::format(" ({})", edit.reason());
  PrintFact("edit of", text);
  PrintFact("", fmt::format("{} {} before and {} after, on {} rows", edit.metric(),
                            Figure(edit.error_before()), Figure(edit.error_after()), edit.rows()));
}

void PrintInputTable(const v1::Schema& schema) {
  const auto table = MakeAlignedWriter({"input", "type", ""});
  for (const v1::InputColumn& input : schema.inputs()) {
    table->Text(input.name());
    table->Text(TypeName(input.type()));
    if (input.type() == v1::COLUMN_TYPE_CATEGORY) {
      table->Text(fmt::format("{} levels", input.level_count()));
    } else {
      table->Text(input.width() == 0 ? "" : fmt::format("width {}", input.width()));
    }
  }
  table->Finish();
}

void PrintCandidates(const v1::ValidationReport& report, bool counts) {
  std::vector<std::string> names;
  for (const v1::MapSetting& setting : report.candidates(0).settings()) {
    if (std::ranges::count(names, setting.name()) == 0) names.push_back(setting.name());
  }
  std::vector<std::string> header = {
      "lambda", "training " + report.metric(), "+/-", "validation " + report.metric(), "+/-", ""};
  header.insert(header.begin(), names.begin(), names.end());
  if (counts) header.insert(header.end() - 1, "non-zero");
  const auto table = MakeAlignedWriter(header);
  for (const v1::Candidate& candidate : report.candidates()) {
    for (const std::string& name : names) {
      std::vector<uint32_t> values;
      for (const v1::MapSetting& setting : candidate.settings()) {
        if (setting.name() == name) values.push_back(setting.value());
      }
      table->Text(ShortList(values));
    }
    for (const double figure :
         {candidate.lambda(), candidate.training_error(), candidate.training_spread(),
          candidate.validation_error(), candidate.validation_spread()}) {
      table->Number(figure);
    }
    if (counts) table->Number(static_cast<double>(candidate.nonzero_count()));
    table->Text(candidate.chosen() ? "chosen" : "");
  }
  table->Finish();
}

}  // namespace

std::string TaskName(v1::Task task) { return EnumWord(v1::Task_Name(task), "TASK_"); }

std::string TimeText(const google::protobuf::Timestamp& time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(static_cast<time_t>(time.seconds())));
}

std::string DescribeMethod(const v1::Spec& spec) {
  std::string method = fmt::format("{} with the {} loss", TaskName(spec.task()),
                                   EnumWord(v1::Loss_Name(spec.loss().kind()), "LOSS_"));
  if (spec.loss().has_power()) method += ", power " + Figure(spec.loss().power());
  if (spec.loss().has_quantile()) method += ", quantile " + Figure(spec.loss().quantile());
  if (spec.loss().has_delta()) method += ", delta " + Figure(spec.loss().delta());
  if (spec.loss().has_theta()) method += ", theta " + Figure(spec.loss().theta());
  if (spec.loss().link() > v1::LINK_KIND_IDENTITY)
    method += ", " + EnumWord(v1::LinkKind_Name(spec.loss().link()), "LINK_KIND_") + " link";
  if (spec.loss().log_target()) method += ", log target";
  if (spec.loss().multiclass() != v1::MULTICLASS_UNSPECIFIED) {
    method += ", " + EnumWord(v1::Multiclass_Name(spec.loss().multiclass()), "MULTICLASS_");
  }
  return method;
}

std::string DescribeRule(const v1::ModelInfo& model, const v1::Decision& given) {
  const v1::Decision& rule = given.ByteSizeLong() > 0 ? given : model.spec().decision();
  if (rule.has_threshold() && model.schema().classes_size() == 2) {
    const v1::LossSpec& loss = model.spec().loss();
    return fmt::format(
        "{} from a probability of {}",
        loss.has_positive_class() ? loss.positive_class() : model.schema().classes(1),
        Figure(rule.threshold()));
  }
  std::vector<std::string> costs;
  for (const v1::Cost& cost : rule.costs())
    costs.push_back(fmt::format("{}:{}={}", cost.actual(), cost.predicted(), Figure(cost.cost())));
  return costs.empty() ? "" : "the least expected cost, with " + ShortList(costs);
}

std::string InferenceNote(const v1::ModelInfo& model) {
  return Advice(model.summary().no_inference());
}

void PrintModelSummary(const v1::ModelInfo& model) {
  Print(Printable(
            fmt::format("{}@{}: {}", model.name(), model.version(), DescribeMethod(model.spec()))) +
        '\n');
  PrintFact("like", model.like());
  PrintFact("update of", model.forget() == 0
                             ? model.updated_from()
                             : fmt::format("{}, forgetting {:g}% of its rows", model.updated_from(),
                                           100 * model.forget()));
  PrintFact("product of", ShortList(model.combined_from()));
  for (const v1::Edit& edit : model.edits()) PrintEdit(edit);
  PrintFact("target", ShortList(model.spec().targets()));
  PrintFact("classes", DescribeClasses(model));
  PrintFact("rule", DescribeRule(model, {}));
  PrintInputsByType(model);
  PrintFact("dropped", ShortList(model.spec().inputs().drop()));
  if (!model.combined_from().empty()) return PrintTerms(model.summary());
  PrintFact("size", fmt::format("{} rows, {} features", model.summary().rows(),
                                model.schema().feature_count()));
  if (model.spec().penalty().l1_ratio() > 0 && model.summary().has_nonzero_count()) {
    PrintFact("non-zero", fmt::format("{} coefficients", model.summary().nonzero_count()));
  }
  PrintChoices(model);
  PrintFact("errors", model.summary().standard_errors());
  PrintFit(model.summary());
  PrintTerms(model.summary());
}

void PrintServed(const std::string& name, uint64_t version) {
  Print(version == 0 ? fmt::format("The bare name {} serves no version.\n", name)
                     : fmt::format("The bare name {} serves version {}.\n", name, version));
}

void PrintModelDetails(const v1::ModelInfo& model) {
  PrintModelSummary(model);
  PrintFact("objective", fmt::format("{}, stopping measure {}", Figure(model.summary().objective()),
                                     Figure(model.summary().stopping_measure())));
  PrintFact("created", TimeText(model.create_time()));
  PrintFact("aliases", fmt::to_string(fmt::join(model.aliases(), ", ")));
  for (const auto& [key, value] :
       std::map<std::string, std::string>(model.tags().begin(), model.tags().end())) {
    PrintFact("tag", fmt::format("{}={}", key, value));
  }
  PrintFact("note", InferenceNote(model));
  for (const v1::Warning& warning : model.warnings()) PrintFact("warning", Advice(warning));
  Print("\n");
  PrintInputTable(model.schema());
  if (model.summary().validation().candidates_size() > 0) {
    Print("\n");
    PrintCandidates(model.summary().validation(),
                    model.spec().penalty().l1_ratio() > 0 && model.summary().has_nonzero_count());
  }
  Print(fmt::format("\nresolved spec, which --spec takes:\n{}\n", ToJson(model.spec(), true)));
}

}  // namespace linserve::cli
