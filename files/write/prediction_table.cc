#include "files/write/prediction_table.h"

#include <cmath>

#include <fmt/core.h>

namespace linserve::files {
namespace {

using ReplyNames = google::protobuf::RepeatedPtrField<std::string>;

// "prediction" alone, or "prediction_TARGET" for each of several.
std::string ColumnName(const std::string& stem, const ReplyNames& names, int i) {
  return names.size() == 1 ? stem : fmt::format("{}_{}", stem, names[i]);
}

void AddColumns(const std::string& stem, const ReplyNames& names,
                std::vector<std::string>& header) {
  for (int i = 0; i < names.size(); ++i) header.push_back(ColumnName(stem, names, i));
}

}  // namespace

std::vector<std::string> PredictionHeader(const v1::PredictResponse& reply) {
  std::vector<std::string> header;
  if (!reply.labels().empty()) header.emplace_back("prediction");
  if (!reply.values().empty()) AddColumns("prediction", reply.targets(), header);
  if (!reply.probabilities().empty()) AddColumns("p", reply.classes(), header);
  if (!reply.lower().empty()) AddColumns("lower", reply.targets(), header);
  if (!reply.upper().empty()) AddColumns("upper", reply.targets(), header);
  for (size_t rank = 1; rank <= reply.top_labels_size() / reply.row_count(); ++rank) {
    header.push_back(fmt::format("top{}", rank));
    if (!reply.top_probabilities().empty()) header.push_back(fmt::format("top{}_p", rank));
  }
  if (!reply.scores().empty()) AddColumns("score", reply.outputs(), header);
  if (!reply.distances().empty()) AddColumns("distance", reply.outputs(), header);
  for (int i = 0; i < reply.contributions().baselines_size(); ++i) {
    header.push_back(ColumnName("baseline", reply.outputs(), i));
    for (const std::string& column : reply.contributions().columns()) {
      header.push_back(
          fmt::format("{}_{}", ColumnName("contribution", reply.outputs(), i), column));
    }
  }
  for (size_t rank = 1; rank <= reply.reasons_size() / reply.row_count(); ++rank) {
    header.push_back(fmt::format("reason{}", rank));
    header.push_back(fmt::format("reason{}_value", rank));
  }
  // A kept column gives way where its name is taken, so that each name has one meaning.
  std::set<std::string> taken(header.begin(), header.end());
  std::vector<std::string> names(reply.kept_columns().begin(), reply.kept_columns().end());
  for (std::string& name : names) {
    while (!taken.insert(name).second) name.insert(0, "input_");
  }
  header.insert(header.begin(), names.begin(), names.end());
  return header;
}

void WritePrediction(const v1::PredictResponse& reply, size_t row, TableWriter& table) {
  const size_t kept = reply.kept_columns_size();
  for (size_t i = row * kept; i < (row + 1) * kept; ++i) table.Text(reply.kept(i));
  if (!reply.abstained().empty() && reply.abstained(row)) {
    table.Number(NAN);
  } else if (!reply.labels().empty()) {
    table.Text(reply.labels(row));
  }
  const auto write_row_of = [&](const google::protobuf::RepeatedField<double>& matrix) {
    const size_t width = matrix.size() / reply.row_count();
    for (size_t i = row * width; i < (row + 1) * width; ++i) table.Number(matrix[i]);
  };
  write_row_of(reply.values());
  write_row_of(reply.probabilities());
  write_row_of(reply.lower());
  write_row_of(reply.upper());
  const size_t ranks = reply.top_labels_size() / reply.row_count();
  for (size_t i = row * ranks; i < (row + 1) * ranks; ++i) {
    table.Text(reply.top_labels(i));
    if (!reply.top_probabilities().empty()) table.Number(reply.top_probabilities(i));
  }
  write_row_of(reply.scores());
  write_row_of(reply.distances());
  const v1::Contributions& parts = reply.contributions();
  size_t part = row * parts.baselines_size() * parts.columns_size();
  for (const double baseline : parts.baselines()) {
    table.Number(baseline);
    for (int i = 0; i < parts.columns_size(); ++i) table.Number(parts.values(part++));
  }
  const size_t reasons = reply.reasons_size() / reply.row_count();
  for (size_t i = row * reasons; i < (row + 1) * reasons; ++i) {
    table.Text(reply.reasons(i));
    table.Number(reply.reasons(i).empty() ? NAN : reply.reason_values(i));
  }
}

bool WarningFilter::IsNew(const v1::Warning& warning) {
  std::vector<std::string> key(warning.columns().begin(), warning.columns().end());
  key.push_back(std::to_string(warning.reason()));
  return warning.reason() == v1::WARNING_REASON_FILE || seen_.insert(std::move(key)).second;
}

}  // namespace linserve::files
