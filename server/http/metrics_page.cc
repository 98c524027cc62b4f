#include "server/http/metrics_page.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "server/api/drift_handlers.h"
#include "server/http/live_metrics.h"

namespace linserve::server {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

void AddCount(MetricFamily& family, std::vector<ClientMetric::Label> labels, uint64_t count) {
  family.metric.push_back({.label = std::move(labels), .counter = {static_cast<double>(count)}});
}

MetricFamily GaugeOf(const char* name, const char* help, size_t value) {
  return {name, help, MetricType::Gauge, {{.gauge = {static_cast<double>(value)}}}};
}

ClientMetric::Histogram DurationsOf(const CallCounts& counts) {
  ClientMetric::Histogram histogram{.sample_sum = counts.seconds()};
  for (size_t i = 0; i <= CallCounts::kBounds.size(); ++i) {
    histogram.sample_count += counts.in_bucket(i);
    histogram.bucket.push_back(
        {histogram.sample_count, i < CallCounts::kBounds.size()
                                     ? CallCounts::kBounds[i]
                                     : std::numeric_limits<double>::infinity()});
  }
  return histogram;
}

void AddCallFamilies(const std::vector<Method>& methods, std::vector<MetricFamily>& page) {
  MetricFamily calls{"linserve_calls_total", "Calls that have ended.", MetricType::Counter};
  MetricFamily errors{"linserve_call_errors_total", "Calls that failed.", MetricType::Counter};
  MetricFamily durations{"linserve_call_duration_seconds", "How long calls took.",
                         MetricType::Histogram};
  for (const Method& method : methods) {
    const ClientMetric::Label label{"method", method.name};
    const ClientMetric::Histogram histogram = DurationsOf(*method.counts);
    AddCount(calls, {label}, histogram.sample_count);
    if (histogram.sample_count > 0) {
      durations.metric.push_back({.label = {label}, .histogram = histogram});
    }
    for (size_t i = 1; i < CallCounts::kCodes; ++i) {
      const auto code = static_cast<absl::StatusCode>(i);
      // A series that began at its first error would hide that error from rate().
      AddCount(errors, {label, {"code", absl::StatusCodeToString(code)}},
               method.counts->failed_with(code));
    }
  }
  page.insert(page.end(), {calls, errors, durations});
}

void AddModelFamilies(const PredictionCounts& counts, const Caller& caller,
                      std::vector<MetricFamily>& page) {
  MetricFamily rows{"linserve_predictions_total", "Rows predicted.", MetricType::Counter};
  MetricFamily missing{"linserve_missing_values_total", "Missing cells in the rows predicted.",
                       MetricType::Counter};
  MetricFamily unseen{"linserve_unseen_levels_total",
                      "Cells in the rows predicted whose level training never saw.",
                      MetricType::Counter};
  for (const PredictionCounts::OfModel* model : counts.All()) {
    if (!caller.Sees(model->name)) continue;
    const ClientMetric::Label label{"model", model->name};
    AddCount(rows, {label}, model->rows);
    AddCount(missing, {label}, model->missing_values);
    AddCount(unseen, {label}, model->unseen_levels);
  }
  page.insert(page.end(), {rows, missing, unseen});
}

// A caller with a scope sees only its own name's use.
void AddUsageFamilies(const Gate& gate, const Caller& caller, std::vector<MetricFamily>& page) {
  MetricFamily calls{"linserve_caller_calls_total", "Calls that have ended.", MetricType::Counter};
  MetricFamily seconds{"linserve_caller_call_seconds_total", "How long those calls took.",
                       MetricType::Counter};
  MetricFamily rows{"linserve_caller_predictions_total", "Rows predicted.", MetricType::Counter};
  MetricFamily training{"linserve_caller_training_seconds_total", "How long fits have run.",
                        MetricType::Counter};
  MetricFamily open{"linserve_caller_long_calls", "Long calls that are open.", MetricType::Gauge};
  for (const auto& [name, usage] : gate.usage()) {
    if (!caller.SeesAll() && !(caller.named() && name == caller.name)) continue;
    const ClientMetric::Label label{"name", name};
    AddCount(calls, {label}, usage->calls);
    AddCount(rows, {label}, usage->predicted_rows);
    seconds.metric.push_back({.label = {label}, .counter = {usage->call_seconds}});
    training.metric.push_back({.label = {label}, .counter = {usage->training_seconds}});
    open.metric.push_back({.label = {label}, .gauge = {static_cast<double>(usage->long_calls)}});
  }
  page.insert(page.end(), {calls, seconds, rows, training, open});
}

// The versions with traffic in the last full window or the one under way. Those that need attention
// come first, and then the busiest.
std::vector<handlers::RecentDrift> RankRecentDrift(Backend& backend, const Caller& caller) {
  constexpr size_t kMostVersions = 100;
  const int64_t since = backend.traffic.StartOf(2);
  const auto urgency = [](const handlers::RecentDrift& one) {
    return std::pair(one.drift.drifted_columns + one.drift.uncounted_rows > 0, one.drift.rows);
  };
  std::vector<handlers::RecentDrift> ranked;
  for (const VersionId& id : backend.traffic.Versions(since).value_or(std::set<VersionId>())) {
    if (!caller.Sees(id.name)) continue;
    std::optional<handlers::RecentDrift> recent = handlers::DriftOfTraffic(backend, id, since);
    if (!recent) continue;
    const auto place =
        std::ranges::upper_bound(ranked, urgency(*recent), std::greater<>(), urgency);
    ranked.insert(place, *std::move(recent));
    if (ranked.size() > kMostVersions) ranked.pop_back();
  }
  return ranked;
}

void AddDriftFamilies(Backend& backend, const Caller& caller, std::vector<MetricFamily>& page) {
  constexpr size_t kMostColumns = 10;
  MetricFamily uncounted{"linserve_drift_uncounted_rows",
                         "Recent rows that were not counted, for want of memory.",
                         MetricType::Gauge};
  MetricFamily rows{"linserve_drift_rows", "Recent rows behind the figures of drift.",
                    MetricType::Gauge};
  MetricFamily drifted{"linserve_drifted_columns", "Inputs that have drifted from training.",
                       MetricType::Gauge};
  MetricFamily shift{"linserve_drift_score_shift",
                     "How far the mean score has moved, in its deviations.", MetricType::Gauge};
  MetricFamily accuracy{"linserve_drift_expected_accuracy",
                        "The mean probability of the predicted label.", MetricType::Gauge};
  MetricFamily psi{"linserve_drift_psi", "The population stability index of an input.",
                   MetricType::Gauge};
  for (auto& [version, drift] : RankRecentDrift(backend, caller)) {
    const VersionId& id = version->id;
    const Model& model = version->model;
    std::vector<ClientMetric::Label> labels = {{"model", id.name},
                                               {"version", std::to_string(id.number)}};
    const auto add = [&](MetricFamily& family, double value) {
      family.metric.push_back({.label = labels, .gauge = {value}});
    };
    add(rows, static_cast<double>(drift.rows));
    add(uncounted, static_cast<double>(drift.uncounted_rows));
    add(drifted, static_cast<double>(drift.drifted_columns));
    const double deviation = model.drift_baseline->score_deviations[drift.output];
    if (deviation > 0) add(shift, drift.score_shifts[drift.output] / deviation);
    if (drift.expected_accuracy) add(accuracy, *drift.expected_accuracy);
    std::ranges::stable_sort(drift.columns, std::greater<>(), &ColumnDrift::drifted);
    labels.push_back({"column", ""});
    for (size_t i = 0; i < std::min(kMostColumns, drift.columns.size()); ++i) {
      labels.back().value = model.schema[drift.columns[i].column].name;
      add(psi, drift.columns[i].psi);
    }
  }
  page.insert(page.end(), {rows, uncounted, drifted, shift, accuracy, psi});
}

void AddHealthFamilies(const Backend& backend, std::vector<MetricFamily>& page) {
  MetricFamily unloadable{"linserve_unloadable_versions",
                          "Versions that an alias points to and that this server cannot load.",
                          MetricType::Gauge};
  for (const auto& [reason, count] : backend.registry.CountUnloadable()) {
    unloadable.metric.push_back(
        {.label = {{"reason", std::string(reason)}}, .gauge = {static_cast<double>(count)}});
  }
  MetricFamily dropped{"linserve_connections_dropped_total",
                       "Connections closed for want of room or descriptors.", MetricType::Counter};
  AddCount(dropped, {}, backend.dropped_connections);
  page.insert(
      page.end(),
      {unloadable, dropped,
       GaugeOf("linserve_store_up", "1 while the registry's database answers.",
               backend.registry.CheckReachable().ok() ? 1 : 0),
       GaugeOf("linserve_memory_bytes", "Memory reserved by calls and loaded models.",
               backend.capacity.memory.used()),
       GaugeOf("linserve_memory_limit_bytes", "The part of --max-memory that they may reserve.",
               backend.capacity.memory.limit()),
       GaugeOf("linserve_calls_waiting", "Long calls that wait for a processor.",
               backend.capacity.turns.waiting())});
}

}  // namespace

HttpReply MetricsPage(const std::vector<Method>& methods, const Gate& gate, Backend& backend,
                      const Caller& caller) {
  std::vector<MetricFamily> page = {
      GaugeOf("linserve_trainings_running", "Fits under way.", backend.pool.running()),
      GaugeOf("linserve_trainings_queued", "Fits that wait for a turn.", backend.pool.queued()),
      GaugeOf("linserve_training_memory_bytes", "Memory held by uploads, fits and evaluations.",
              backend.memory.used()),
      GaugeOf("linserve_training_memory_limit_bytes", "The setting --max-training-memory.",
              backend.memory.limit())};
  AddHealthFamilies(backend, page);
  AddCallFamilies(methods, page);
  AddUsageFamilies(gate, caller, page);
  AddModelFamilies(backend.predictions, caller, page);
  AddDriftFamilies(backend, caller, page);
  AddLiveFamilies(backend, caller, page);
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .body = prometheus::TextSerializer().Serialize(page)};
}

}  // namespace linserve::server
