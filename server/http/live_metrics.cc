#include "server/http/live_metrics.h"

#include <map>
#include <string>
#include <utility>

#include "server/api/log_handlers.h"
#include "server/registry/prediction_log.h"

namespace linserve::server {
namespace {

using MetricLabels = std::vector<prometheus::ClientMetric::Label>;

// The error of fewer rows is too noisy to alert on.
constexpr double kRowsOfTheLiveError = 200;

class LiveFamilies {
 public:
  void AddLog(const std::string& name, const v1::PredictionLog& log) {
    const MetricLabels model = {{"model", name}};
    Gauge("linserve_log_rows", "Rows in the log.", model, log.rows());
    Gauge("linserve_log_bytes", "What they take.", model, log.bytes());
    Gauge("linserve_log_labelled_share", "The share of them that has a label.", model,
          log.rows() == 0 ? 0 : static_cast<double>(log.labelled_rows()) / log.rows());
    double rows = 0;
    double error = 0;
    double validated_rows = 0;
    double validation = 0;
    const v1::LogDay* last = nullptr;
    for (auto day = log.days().rbegin(); day != log.days().rend(); ++day) {
      if (!day->has_error()) continue;
      if (last != nullptr && (day->metric() != last->metric() ||
                              (day->day() != last->day() && rows >= kRowsOfTheLiveError))) {
        break;
      }
      last = &*day;
      const auto own = static_cast<double>(day->labelled_rows());
      rows += own;
      error += own * day->error();
      validated_rows += day->has_validation_error() ? own : 0;
      validation += own * day->validation_error();
    }
    if (last == nullptr) return;
    const MetricLabels labels = {{"model", name}, {"metric", last->metric()}};
    Gauge("linserve_live_error", "The error on the latest labelled days.", labels, error / rows);
    Gauge("linserve_live_error_rows", "The labelled rows of those days.", labels, rows);
    if (validated_rows == 0) return;
    Gauge("linserve_validation_error", "What validation expected of the versions that served them.",
          labels, validation / validated_rows);
  }

  void AddShadow(const MetricLabels& labels, const v1::ShadowReport& report) {
    Gauge("linserve_shadow_rows", "Rows that a shadow scored.", labels, report.rows());
    Gauge("linserve_shadow_disagreements", "Those on which it disagreed.", labels,
          report.disagreements());
    Gauge("linserve_shadow_mean_distance", "How far it was from the served version.", labels,
          report.mean_distance());
    Gauge("linserve_shadow_skipped_rows", "Rows that it skipped.", labels, report.skipped_rows());
    Gauge("linserve_shadow_failed_rows", "Rows that it could not score.", labels,
          report.failed_rows());
  }

  void MoveTo(std::vector<prometheus::MetricFamily>& page) {
    for (auto& [name, family] : families_) page.push_back(std::move(family));
  }

 private:
  void Gauge(const char* name, const char* help, const MetricLabels& labels, double value) {
    const prometheus::MetricFamily empty{name, help, prometheus::MetricType::Gauge};
    families_.try_emplace(name, empty)
        .first->second.metric.push_back({.label = labels, .gauge = {value}});
  }

  std::map<std::string, prometheus::MetricFamily> families_;
};

}  // namespace

void AddLiveFamilies(Backend& backend, const Caller& caller,
                     std::vector<prometheus::MetricFamily>& page) {
  std::map<std::string, LogState> logs;
  std::vector<std::string> shadowed;
  const auto read = [&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(logs, PredictionLog::OfEveryModel(transaction));
    ASSIGN_OR_RETURN(shadowed, ShadowedModels(transaction));
    return absl::OkStatus();
  };
  // While the store is down, only this server's own count of dropped rows is known.
  backend.registry.store().Read(read).IgnoreError();
  std::map<std::string, int64_t> drops = backend.recorder.Drops();
  LiveFamilies families;
  for (const auto& [name, state] : logs) {
    if (!caller.Sees(name)) continue;
    drops.try_emplace(name, 0);
    const absl::StatusOr<v1::GetLogResponse> stored = handlers::StoredLog(backend, name);
    if (stored.ok()) families.AddLog(name, stored->log());
  }
  for (const std::string& name : shadowed) {
    for (const auto& [alias, target] : backend.registry.AliasesOf(name)) {
      if (target.shadow == 0 || !caller.Sees(name)) continue;
      const absl::StatusOr<v1::ShadowReport> report = handlers::StoredShadow(backend, name, target);
      if (report.ok()) families.AddShadow({{"model", name}, {"alias", alias}}, *report);
    }
  }
  families.MoveTo(page);
  prometheus::MetricFamily dropped{"linserve_log_dropped_rows_total",
                                   "Rows that were predicted here and not logged.",
                                   prometheus::MetricType::Counter};
  for (const auto& [name, rows] : drops) {
    if (!caller.Sees(name)) continue;
    dropped.metric.push_back({.label = {{"model", name}}, .counter = {static_cast<double>(rows)}});
  }
  page.push_back(std::move(dropped));
}

}  // namespace linserve::server
