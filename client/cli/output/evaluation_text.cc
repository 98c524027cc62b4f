#include "client/cli/output/evaluation_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "client/cli/output/console.h"
#include "client/cli/output/table_writer.h"
#include "files/flags/advice.h"
#include "files/text/unicode.h"

namespace linserve::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Every optional double of a message is a metric, so a new one shows up by itself.
std::vector<const FieldDescriptor*> MetricFields(const google::protobuf::Descriptor& type) {
  std::vector<const FieldDescriptor*> fields;
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* field = type.field(i);
    if (field->has_presence() && field->type() == FieldDescriptor::TYPE_DOUBLE) {
      fields.push_back(field);
    }
  }
  return fields;
}

double MetricValue(const Message& metrics, const FieldDescriptor* field) {
  const auto* reflection = metrics.GetReflection();
  return reflection->HasField(metrics, field) ? reflection->GetDouble(metrics, field) : NAN;
}

void AddHeadlines(const Message& model, const Message& baseline, const std::string& target,
                  std::vector<Headline>& headlines) {
  for (const FieldDescriptor* field : MetricFields(*model.GetDescriptor())) {
    headlines.push_back({std::string(field->name()), target, MetricValue(model, field),
                         MetricValue(baseline, field)});
  }
}

void PrintClasses(const v1::ClassificationMetrics& metrics) {
  const auto fields = MetricFields(*v1::ClassMetrics::descriptor());
  std::vector<std::string> header = {"class", "support"};
  for (const FieldDescriptor* field : fields) header.emplace_back(field->name());
  const auto table = MakeAlignedWriter(header);
  for (const v1::ClassMetrics& one : metrics.classes()) {
    table->Text(one.label());
    table->Number(one.support());
    for (const FieldDescriptor* field : fields) table->Number(MetricValue(one, field));
  }
  table->Finish();
}

void PrintConfusionMatrix(const v1::ClassificationMetrics& metrics) {
  std::map<std::pair<std::string, std::string>, double> counts;
  for (const auto& cell : metrics.confusion())
    counts[{cell.actual(), cell.predicted()}] = cell.count();
  std::vector<std::string> header = {"actual \\ predicted"};
  for (const v1::ClassMetrics& one : metrics.classes()) header.push_back(one.label());
  const auto table = MakeAlignedWriter(header);
  for (const v1::ClassMetrics& actual : metrics.classes()) {
    table->Text(actual.label());
    for (const v1::ClassMetrics& predicted : metrics.classes()) {
      table->Number(counts[{actual.label(), predicted.label()}]);
    }
  }
  table->Finish();
}

void PrintCommonestMistakes(const v1::ClassificationMetrics& metrics) {
  constexpr size_t kShown = 15;
  std::vector<v1::ConfusionCell> cells(metrics.confusion().begin(), metrics.confusion().end());
  std::erase_if(cells, [](const auto& cell) { return cell.actual() == cell.predicted(); });
  std::ranges::stable_sort(cells, std::greater(), &v1::ConfusionCell::count);
  cells.resize(std::min(cells.size(), kShown));
  const auto table = MakeAlignedWriter({"commonest mistakes: actual", "predicted", "count"});
  for (const v1::ConfusionCell& cell : cells) {
    table->Text(cell.actual());
    table->Text(cell.predicted());
    table->Number(cell.count());
  }
  table->Finish();
}

void PrintTenths(const v1::RegressionMetrics& metrics) {
  const auto table = MakeAlignedWriter(
      {"tenth by prediction", "exposure", "actual", "expected", "actual / expected"});
  int number = 0;
  for (const v1::PredictionTenth& tenth : metrics.tenths()) {
    table->Text(std::to_string(++number));
    for (const double total : {tenth.exposure(), tenth.actual(), tenth.expected()})
      table->Number(total);
    table->Number(tenth.expected() > 0 ? tenth.actual() / tenth.expected() : NAN);
  }
  table->Finish();
}

std::string NameOfFigure(const std::string& metric, const std::string& target) {
  return target.empty() ? metric : fmt::format("{} of {}", metric, target);
}

// Scripts find a headline by the first word of its line, so these lines begin otherwise.
void PrintIntervals(const v1::EvaluateResponse& response) {
  const v1::Evaluation& evaluation = response.evaluation();
  const v1::ValidationFigure& validation = response.validation();
  const bool several = evaluation.regression_size() > 1;
  if (!evaluation.intervals().empty()) {
    Print("\n");
    const auto table = MakeAlignedWriter({"confidence", "figure", "from", "to"});
    for (const v1::MetricInterval& interval : evaluation.intervals()) {
      table->Text("95%");
      table->Text(NameOfFigure(interval.metric(), several ? interval.subject() : ""));
      table->Number(interval.lower());
      table->Number(interval.upper());
    }
    table->Finish();
  }
  if (!response.has_validation()) return;
  Print(fmt::format("\nvalidation in training: {} {} +/- {}{}\n", Printable(validation.metric()),
                    Figure(validation.error()), Figure(validation.spread()),
                    several ? ", over all targets" : ""));
}

// The figures of a segment that fit one line. With two classes, `positive` names the one whose
// rates to show.
std::vector<std::pair<std::string, double>> SegmentFigures(const v1::Evaluation& evaluation,
                                                           const std::string& positive) {
  std::vector<std::pair<std::string, double>> figures;
  const auto add = [&](const Message& metrics, const std::string& target,
                       std::initializer_list<const char*> names) {
    for (const char* name : names) {
      figures.emplace_back(NameOfFigure(name, target),
                           MetricValue(metrics, metrics.GetDescriptor()->FindFieldByName(name)));
    }
  };
  for (const v1::RegressionMetrics& metrics : evaluation.regression()) {
    add(metrics, evaluation.regression_size() > 1 ? metrics.target() : "",
        {"rmse", "mae", "r2", "mean_bias"});
  }
  if (!evaluation.has_classification()) return figures;
  const v1::ClassificationMetrics& metrics = evaluation.classification();
  add(metrics, "", {"accuracy", "log_loss", "roc_auc"});
  if (metrics.classes_size() != 2) {
    add(metrics, "", {"macro_f1"});
  } else {
    add(metrics.classes(metrics.classes(0).label() == positive ? 0 : 1), "",
        {"precision", "recall", "false_positive_rate"});
  }
  return figures;
}

// A second table, so that the first keeps its columns.
void PrintBalances(const v1::EvaluateResponse& response, const std::string& by) {
  const bool classes = response.evaluation().has_classification();
  std::vector<const FieldDescriptor*> fields = MetricFields(*v1::Balance::descriptor());
  std::erase_if(fields, [&](const FieldDescriptor* field) {
    return !classes && std::string(field->name()).find("_rate") != std::string::npos;
  });
  std::vector<std::string> header = {by, "of", "actual"};
  for (const FieldDescriptor* field : fields) header.emplace_back(field->name());
  Print("\n");
  const auto table = MakeAlignedWriter(header);
  for (const v1::Segment& segment : response.segments()) {
    for (const v1::Balance& balance : segment.balances()) {
      table->Text(segment.value());
      table->Text(balance.subject());
      table->Number(balance.actual());
      for (const FieldDescriptor* field : fields) table->Number(MetricValue(balance, field));
    }
  }
  table->Finish();
  if (classes) Print("each ratio is to the segment with the most rows\n");
}

void PrintUndefined(const v1::Evaluation& evaluation) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const v1::UndefinedMetric& one : evaluation.undefined()) {
    by_reason[one.has_fault() ? Advice(one.fault()) : one.reason()].push_back(
        one.subject().empty() ? one.metric()
                              : fmt::format("{} of {}", one.metric(), one.subject()));
  }
  if (!by_reason.empty()) Print("\n");
  for (const auto& [reason, metrics] : by_reason) {
    const std::string others = fmt::format(" and {} more", metrics.size() - 1);
    Print(Printable(fmt::format("undefined: {}{}: {}", metrics.front(),
                                metrics.size() > 1 ? others : "", reason)) +
          '\n');
  }
}

}  // namespace

std::vector<Headline> Headlines(const v1::EvaluateResponse& response) {
  const v1::Evaluation& model = response.evaluation();
  const v1::Evaluation& baseline = response.baseline();
  std::vector<Headline> headlines;
  for (int i = 0; i < model.regression_size(); ++i) {
    AddHeadlines(model.regression(i),
                 i < baseline.regression_size() ? baseline.regression(i)
                                                : v1::RegressionMetrics::default_instance(),
                 model.regression_size() > 1 ? model.regression(i).target() : "", headlines);
  }
  if (model.has_classification()) {
    AddHeadlines(model.classification(), baseline.classification(), "", headlines);
  }
  AddHeadlines(model, baseline, "", headlines);
  // These are there only on request.
  std::erase_if(headlines, [](const Headline& line) {
    return std::isnan(line.model) &&
           (line.metric == "top_k_accuracy" || line.metric.starts_with("cover"));
  });
  if (model.interval_level() == 0) {
    std::erase_if(headlines,
                  [](const Headline& line) { return line.metric.starts_with("interval_"); });
  }
  return headlines;
}

void PrintEvaluation(const v1::EvaluateResponse& response, const std::string& rule) {
  const v1::Evaluation& evaluation = response.evaluation();
  Print(fmt::format("{}@{} on {} rows\n\n", Printable(response.name()), response.version(),
                    evaluation.rows()));
  if (!rule.empty()) Print(fmt::format("rule: {}\n\n", Printable(rule)));
  const auto table = MakeAlignedWriter({"metric", "model", "baseline"});
  for (const Headline& line : Headlines(response)) {
    table->Text(NameOfFigure(line.metric, line.target));
    std::isnan(line.model) ? table->Text("undefined") : table->Number(line.model);
    table->Number(line.baseline);
  }
  table->Finish();
  if (evaluation.has_classification()) {
    constexpr int kMostMatrixClasses = 12;
    const v1::ClassificationMetrics& metrics = evaluation.classification();
    Print("\n");
    PrintClasses(metrics);
    Print("\n");
    metrics.classes_size() <= kMostMatrixClasses ? PrintConfusionMatrix(metrics)
                                                 : PrintCommonestMistakes(metrics);
  }
  if (evaluation.interval_level() > 0)
    Print(fmt::format("\nintervals are at the level {}\n", evaluation.interval_level()));
  if (evaluation.regression_size() == 1 && evaluation.regression(0).tenths_size() > 0) {
    Print("\n");
    PrintTenths(evaluation.regression(0));
  }
  PrintUndefined(evaluation);
  PrintIntervals(response);
}

void PrintSegments(const v1::EvaluateResponse& response, const std::string& by,
                   const std::string& positive) {
  std::vector<std::string> header = {by, "rows"};
  for (const auto& figure : SegmentFigures(response.evaluation(), positive))
    header.push_back(figure.first);
  Print("\n");
  const auto table = MakeAlignedWriter(header);
  for (const v1::Segment& segment : response.segments()) {
    table->Text(segment.value());
    table->Number(static_cast<double>(segment.evaluation().rows()));
    for (const auto& figure : SegmentFigures(segment.evaluation(), positive))
      table->Number(figure.second);
  }
  table->Finish();
  PrintBalances(response, by);
  if (response.gaps().empty()) return;
  Print("\n");
  const auto gaps = MakeAlignedWriter({"gap in", "class", "gap", "lowest", "highest"});
  for (const v1::SegmentGap& gap : response.gaps()) {
    gaps->Text(gap.metric());
    gaps->Text(gap.label());
    gaps->Number(gap.gap());
    gaps->Text(gap.lowest());
    gaps->Text(gap.highest());
  }
  gaps->Finish();
}

}  // namespace linserve::cli
