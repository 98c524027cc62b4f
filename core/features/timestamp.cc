#include "core/features/timestamp.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/data/conversion.h"

namespace linserve {
namespace {

constexpr int64_t kMicrosInDay = 86'400'000'000;

struct CalendarCycle {
  const char* name;
  int64_t period;
  size_t parts;  // hours, days or months
  size_t most_harmonics;
};

constexpr std::array<CalendarCycle, 3> kCalendarCycles = {{
    {"day", kMicrosInDay, 24, 4},
    {"week", 7 * kMicrosInDay, 7, 3},
    {"year", kMicrosInDay / 10'000 * 3'652'425, 12, 3},
}};

const CalendarCycle* CycleOf(const Wave& wave) {
  const auto* cycle = std::ranges::find(kCalendarCycles, wave.period, &CalendarCycle::period);
  return cycle == kCalendarCycles.end() ? nullptr : cycle;
}

// From 0 to 1.
double CyclePhase(int64_t time, int64_t period) {
  return static_cast<double>((time % period + period) % period) / static_cast<double>(period);
}

// Gives use(j, value) each feature of a row's time.
template <typename Use>
void ForTimeFeatures(const Integers& times, size_t row, std::span<const Wave> waves,
                     const Use& use) {
  use(0, static_cast<double>(times.values[row]) / kMicrosInDay);
  const int64_t time = times.LocalTime(row);
  for (size_t i = 0; i < waves.size(); ++i) {
    const double angle =
        2 * std::numbers::pi * waves[i].harmonic * CyclePhase(time, waves[i].period);
    use(1 + 2 * i, std::sin(angle));
    use(2 + 2 * i, std::cos(angle));
  }
}

std::vector<Wave> AllWaves() {
  std::vector<Wave> waves;
  for (const CalendarCycle& cycle : kCalendarCycles) {
    for (uint32_t h = 1; h <= cycle.most_harmonics; ++h) waves.push_back({cycle.period, h});
  }
  return waves;
}

// The bits of a time's hour, weekday and month, each cycle above the last.
uint64_t PhaseBits(int64_t time) {
  uint64_t bits = 0;
  size_t first = 0;
  for (const CalendarCycle& cycle : kCalendarCycles) {
    const size_t part = std::lround(CyclePhase(time, cycle.period) * cycle.parts) % cycle.parts;
    bits |= uint64_t{1} << (first + part);
    first += cycle.parts;
  }
  return bits;
}

}  // namespace

size_t TimeFeatureCount() { return 1 + 2 * AllWaves().size(); }

void SummarizeTimes(const Integers& cells, std::span<const double> weights,
                    ColumnSummary& summary) {
  const auto counts = [&](size_t row) {
    return weights[row] > 0 && (cells.missing.empty() || cells.missing[row] == 0);
  };
  double total = 0;
  for (size_t row = 0; row < weights.size(); ++row) total += counts(row) ? weights[row] : 0;
  std::ranges::fill(summary.weights, total);
  const std::vector<Wave> waves = AllWaves();
  for (size_t row = 0; row < weights.size(); ++row) {
    if (!counts(row)) continue;
    const int64_t time = cells.values[row];
    summary.least = std::min(summary.least, static_cast<double>(time));
    summary.most = std::max(summary.most, static_cast<double>(time));
    summary.phases |= PhaseBits(cells.LocalTime(row));
    ForTimeFeatures(cells, row, waves, [&](size_t j, double value) {
      summary.means[j] += weights[row] / total * value;
    });
  }
}

TimestampMap FitTimestamp(size_t column, const ColumnSummary& summary) {
  // Rounding must not turn the gaps of a constant column into a signal.
  const bool constant = summary.least == summary.most;
  TimestampMap map{column, {}, {constant ? summary.least / kMicrosInDay : summary.means[0]}};
  const double* means = &summary.means[1];
  uint64_t phases = summary.phases;
  for (const CalendarCycle& cycle : kCalendarCycles) {
    const size_t seen = std::popcount(phases % (uint64_t{1} << cycle.parts));
    // A full cycle of hours, days or months ends one part short of the period.
    const bool spanned =
        summary.most - summary.least >= static_cast<double>(cycle.period) * (1 - 1.1 / cycle.parts);
    // With the intercept, h harmonics need 2h + 1 distinct phases.
    for (uint32_t h = 1; h <= cycle.most_harmonics; ++h, means += 2) {
      if (!spanned || 2 * h + 1 > seen) continue;
      map.waves.push_back({cycle.period, h});
      map.means.insert(map.means.end(), means, means + 2);
    }
    phases >>= cycle.parts;
  }
  return map;
}

FeatureLabel TimestampMap::Label(size_t j, ColumnNames names) const {
  if (j == 0) return {names[column] + ":days", {column}};
  const Wave& wave = waves[(j - 1) / 2];
  return {fmt::format("{}:{}_{}{}", names[column], CycleOf(wave)->name, j % 2 == 1 ? "sin" : "cos",
                      wave.harmonic),
          {column}};
}

bool TimestampMap::Suits(const Schema& columns) const {
  return HasType(columns, column, ColumnType::kTimestamp) && means.size() == width() &&
         AllFinite(means) && std::ranges::all_of(waves, CycleOf);
}

size_t TimestampMap::Bytes(const MapInputs& inputs) const {
  return inputs.rows() * width() * sizeof(double);
}

absl::Status TimestampMap::Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const {
  const Cells& cells = inputs.column(column).cells;
  const size_t rows = inputs.rows();
  std::vector<double> values(rows * width());
  inputs.ForRowRuns(20 * width(), [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const auto put = [&](size_t j, double value) { values[j * rows + row] = value; };
      if (IsMissing(cells, row)) {
        for (size_t j = 0; j < width(); ++j) put(j, means[j]);
      } else {
        ForTimeFeatures(std::get<Integers>(cells), row, waves, put);
      }
    }
  });
  const Buffer<double> all(std::move(values));
  blocks.emplace_back(DenseBlock{.width = 1, .doubles = all.Slice(0, rows), .standardized = true});
  if (!waves.empty()) {
    blocks.emplace_back(
        DenseBlock{.width = width() - 1, .doubles = all.Slice(rows, all.size() - rows)});
  }
  return absl::OkStatus();
}

}  // namespace linserve
