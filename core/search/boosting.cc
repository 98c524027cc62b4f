#include "core/search/boosting.h"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <utility>

#include "core/linalg/parallel.h"
#include "core/search/stagewise_rows.h"
#include "core/search/steps.h"
#include "core/smooth/smooth_term.h"

namespace linserve::gam {
namespace {

// These were set on fifteen public tables and some generated ones.
constexpr double kLearningRate = 0.15;
constexpr float kLeafPrecision = 0.1F;  // of a leaf's normal prior
constexpr double kShareOfRows = 0.7;
constexpr double kShareOfColumns = 0.6;
// A step that opens a new table must gain so much more than one in a table that exists.
constexpr float kPriceOfNewTable = 1.6F;
// Its condition must also interact with the others by so much. At 20, several tables lost a third
// of their gain.
constexpr float kChiSquaredOfNewTable = 4;
// These bound what a reader must take in.
constexpr size_t kMaxTables = 64;
constexpr size_t kMaxCells = 1024;
// These bound the time.
constexpr size_t kMaxBoostedVariables = 128;
constexpr size_t kMaxBoostedRows = 300'000;
constexpr Index kMaxRowsInStep = 20'000;

using Slope = float __attribute__((vector_size(8)));  // a gradient and a curvature
using Columns = std::vector<uint32_t>;

Columns With(Columns columns, uint32_t column) {
  const auto place = std::ranges::lower_bound(columns, column);
  if (place == columns.end() || *place != column) columns.insert(place, column);
  return columns;
}

float SumOfLanes(Lanes lanes) { return lanes[0] + lanes[1] + lanes[2] + lanes[3]; }

// The sums of the rows in each of the up to four outcomes of a step's earlier conditions.
struct OutcomeSums {
  Lanes gradient = {};
  Lanes curvature = {};

  static OutcomeSums Of(const std::array<Slope, 4>& sums) {
    return {Lanes{sums[0][0], sums[1][0], sums[2][0], sums[3][0]},
            Lanes{sums[0][1], sums[1][1], sums[2][1], sums[3][1]}};
  }
  OutcomeSums operator+(const OutcomeSums& other) const {
    return {gradient + other.gradient, curvature + other.curvature};
  }
  OutcomeSums operator-(const OutcomeSums& other) const {
    return {gradient - other.gradient, curvature - other.curvature};
  }
  // Newton's step is minus this.
  Lanes Ratio() const {
    return gradient / ((curvature > 0 ? curvature : Lanes{}) + kLeafPrecision);
  }
};

struct Split {
  Condition condition;
  float gain = 0;
  float joint_gain = 0;  // the part of that which the condition would not gain by itself
};

// Moves the values as little as it can, so that they never fall from an outcome where one of the
// conditions fails to the one where it holds. `directions` turn the conditions, or are 0.
void MakeMonotone(const std::vector<double>& directions, const Vector& weights, Matrix& values) {
  constexpr int kPoolingRounds = 8;
  for (int round = 0; round <= kPoolingRounds; ++round) {
    for (size_t c = 0; c < directions.size(); ++c) {
      const Index bit = Index{1} << (directions.size() - 1 - c);
      for (Index low = 0; low < values.rows(); ++low) {
        const Index high = low | bit;
        if (!(directions[c] * (values(high, 0) - values(low, 0)) < 0)) continue;
        const double mean = std::lerp(values(low, 0), values(high, 0),
                                      weights[high] / (weights[low] + weights[high]));
        // The last round only raises values, which leaves every condition met.
        values(low, 0) = values(high, 0) =
            round < kPoolingRounds ? mean : std::max(values(low, 0), values(high, 0));
      }
    }
  }
}

// Gradient boosting of oblivious trees, each of which is a small table of its own.
class Booster {
 public:
  Booster(const Layout& layout, StagewiseRows rows, std::vector<BinnedVariable> binned,
          size_t order, size_t max_tables)
      : layout_(layout),
        rows_(std::move(rows)),
        binned_(std::move(binned)),
        order_(order),
        max_tables_(max_tables),
        random_(rows_.job.spec().validation.seed),
        slopes_(rows_.training() * rows_.loss.outputs()),
        outcomes_(rows_.scores.rows()) {}

  // Returns the number of steps that it keeps.
  size_t Run(size_t max_steps, TermSum& sum) {
    const auto patience = static_cast<size_t>(40 + 10 * rows_.loss.outputs());
    std::vector<size_t> kept_after;  // a step may find no condition
    for (size_t step = 0;; ++step) {
      kept_after.push_back(steps_.size());
      if (step % 10 == 0 || step == max_steps)
        rows_.Record(step, rows_.scores.bottomRows(rows_.held()));
      if (step == max_steps || rows_.Stalled(step, patience) || rows_.job.watch.Cancelled()) break;
      TakeStep();
    }
    for (BoostStep& step : steps_) step.values *= rows_.loss.unit();
    AddSteps(layout_, binned_, rows_.training(), tables_,
             std::span(steps_).first(kept_after[rows_.best_steps]), sum);
    return rows_.best_steps;
  }

 private:
  void TakeStep() {
    const Slope* slopes = &slopes_[UpdateSlopes() * rows_.training()];
    // The rows are in random order, so any run of them is a sample.
    const Index count = std::min(
        kMaxRowsInStep,
        static_cast<Index>(std::ceil(kShareOfRows * static_cast<double>(rows_.training()))));
    const auto first = static_cast<Index>(random_() % rows_.training());
    const std::array<std::pair<Index, Index>, 2> runs = {
        {{first, std::min(first + count, rows_.training())},
         {0, first + count - rows_.training()}}};
    Slope squares = {};
    for (Index row = runs[0].first; row < runs[0].second; ++row)
      squares += slopes[row] * Slope{slopes[row][0], 1};
    noise_ = squares[0] / (squares[1] + kLeafPrecision);
    BoostStep step;
    Columns columns;
    std::ranges::fill(outcomes_, 0);
    while (step.conditions.size() < std::max<size_t>(order_, 2)) {
      const Split split = BestSplit(columns, slopes, runs);
      if (!(split.gain > 0)) break;
      step.conditions.push_back(split.condition);
      columns = With(columns, split.condition.column);
      Divide(split.condition);
    }
    if (columns.empty()) return;
    step.table = TableFor(columns);
    if (FitIntoTable(step)) {
      std::ranges::fill(outcomes_, 0);
      for (const Condition& condition : step.conditions) Divide(condition);
    }
    SetValues(step);
    steps_.push_back(std::move(step));
  }

  // Returns an output, drawn by the size of its gradients, for which the step's conditions are
  // chosen.
  Index UpdateSlopes() {
    constexpr Index kRun = 1024;
    const Index outputs = rows_.loss.outputs();
    const Index count = rows_.training();
    Matrix sizes(outputs, (count + kRun - 1) / kRun);
    InParts(sizes.cols(), 30 * kRun * outputs, [&](size_t run) {
      const Index first = static_cast<Index>(run) * kRun;
      Matrix gradient = rows_.scores.middleRows(first, std::min(kRun, count - first));
      Matrix curvature(gradient.rows(), outputs);
      rows_.loss.Evaluate(first, gradient, curvature);
      if (rows_.loss.family().softmax()) {
        const Eigen::ArrayXd couplings = Eigen::ArrayXd::NullaryExpr(
            gradient.rows(), [&](Index i) { return rows_.loss.Coupling(first + i); });
        curvature.array() *= 1 - curvature.array().colwise() * couplings;
      }
      sizes.col(static_cast<Index>(run)) = gradient.cwiseAbs().colwise().sum().transpose();
      for (Index k = 0; k < outputs; ++k) {
        Slope* out = &slopes_[k * count + first];
        for (Index i = 0; i < gradient.rows(); ++i)
          out[i] = Slope{static_cast<float>(gradient(i, k)), static_cast<float>(curvature(i, k))};
      }
    });
    double left = Uniform() * sizes.sum();
    Index output = 0;
    while (output + 1 < outputs && (left -= sizes.row(output).sum()) > 0) ++output;
    return output;
  }

  Split BestSplit(const Columns& columns, const Slope* slopes,
                  std::span<const std::pair<Index, Index>> runs) {
    Columns tried;
    for (uint32_t c = 0; c < binned_.size(); ++c) {
      if (Uniform() < kShareOfColumns || binned_.size() <= 3) tried.push_back(c);
    }
    std::vector<Split> splits(tried.size());
    InParts(tried.size(), 2 * std::min(kMaxRowsInStep, rows_.training()), [&](size_t i) {
      const uint32_t column = tried[i];
      const auto may_join = [&](uint32_t other) {
        return other == column ||
               layout_.MayInteract(binned_[column].variable, binned_[other].variable);
      };
      const Columns joined = With(columns, column);
      const StepTable* table = joined.size() > 1 ? FindTable(joined) : nullptr;
      const bool opens = joined.size() > 1 && table == nullptr;
      if (joined.size() > order_ || !std::ranges::all_of(columns, may_join) ||
          (opens && open_tables_ >= max_tables_))
        return;
      const bool last = joined.size() == order_;
      std::bitset<256> allowed = ~std::bitset<256>();
      if (table != nullptr && last && !HasRoom(*table, column))
        allowed = table->cuts[AxisIn(*table, column)];
      splits[i] = BestCut(column, allowed, slopes, runs);
      if (opens && last) splits[i].gain /= kPriceOfNewTable;
      if (opens && splits[i].joint_gain < kChiSquaredOfNewTable * noise_) splits[i].gain = 0;
    });
    return splits.empty() ? Split() : std::ranges::max(splits, {}, &Split::gain);
  }

  Split BestCut(uint32_t column, const std::bitset<256>& allowed, const Slope* slopes,
                std::span<const std::pair<Index, Index>> runs) const {
    const BinnedVariable& variable = binned_[column];
    std::array<std::array<Slope, 4>, 256>
        histogram;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::fill_n(histogram.begin(), variable.bins, std::array<Slope, 4>{});
    histogram[BinnedVariable::kMissing] = {};
    const uint8_t* codes = variable.codes.data();
    const uint8_t* outcomes = outcomes_.data();
    for (const auto& [begin, end] : runs) {
      for (Index row = begin; row < end; ++row) histogram[codes[row]][outcomes[row]] += slopes[row];
    }
    const OutcomeSums missing = OutcomeSums::Of(histogram[BinnedVariable::kMissing]);
    OutcomeSums all = missing;
    for (size_t code = 0; code < variable.bins; ++code)
      all = all + OutcomeSums::Of(histogram[code]);
    const Lanes before = all.gradient * all.Ratio();
    const auto direction = static_cast<float>(layout_.variables[variable.variable].direction);
    Split best;
    OutcomeSums best_fails;
    const auto judge = [&](const OutcomeSums& fails, Condition condition) {
      const OutcomeSums holds = all - fails;
      const Lanes low = fails.Ratio();
      const Lanes high = holds.Ratio();
      Lanes gains = fails.gradient * low + holds.gradient * high - before;
      gains = direction * (low - high) >= 0 ? gains : Lanes{};
      const float gain = SumOfLanes(gains);
      if (!(gain > best.gain)) return;
      best = {.condition = condition, .gain = gain};
      best_fails = fails;
    };
    OutcomeSums below;
    for (size_t code = 0; code + 1 < variable.bins; ++code) {
      const OutcomeSums own = OutcomeSums::Of(histogram[code]);
      below = below + own;
      if (!allowed[code]) continue;
      const OutcomeSums fails = variable.is_category ? all - missing - own : below;
      const auto cut = static_cast<uint8_t>(code);
      judge(fails + missing, {.column = column, .cut = cut});
      if (variable.has_missing)
        judge(fails, {.column = column, .cut = cut, .holds_if_missing = true});
    }
    // Each outcome has a mean of its own, and all share one difference between the two sides.
    const OutcomeSums holds = all - best_fails;
    const Lanes low = best_fails.curvature + kLeafPrecision;
    const Lanes high = holds.curvature + kLeafPrecision;
    const Lanes precision = low * high / (low + high);
    const Lanes pull = precision * (holds.Ratio() - best_fails.Ratio());
    best.joint_gain = best.gain - SumOfLanes(pull) * SumOfLanes(pull) / SumOfLanes(precision);
    return best;
  }

  void Divide(const Condition& condition) {
    const BinnedVariable& variable = binned_[condition.column];
    std::array<uint8_t, 256> holds{};
    for (size_t code = 0; code < holds.size(); ++code)
      holds[code] = condition.Holds(variable, code) ? 1 : 0;
    uint8_t* __restrict outcomes = outcomes_.data();
    const uint8_t* __restrict codes = variable.codes.data();
    for (size_t row = 0, count = outcomes_.size(); row < count; ++row)
      outcomes[row] = 2 * outcomes[row] + holds[codes[row]];
  }

  // The table over these columns or, once no more may open, one that includes them.
  const StepTable* FindTable(const Columns& columns) const {
    if (const auto own = table_of_.find(columns); own != table_of_.end())
      return &tables_[own->second];
    if (open_tables_ < max_tables_ || columns.size() >= order_ || columns.size() == 1)
      return nullptr;
    const auto wider = std::ranges::find_if(tables_, [&](const StepTable& table) {
      return std::ranges::includes(table.columns, columns);
    });
    return wider == tables_.end() ? nullptr : &*wider;
  }

  size_t TableFor(const Columns& columns) {
    if (const StepTable* table = FindTable(columns)) return table - tables_.data();
    open_tables_ += columns.size() > 1 ? 1 : 0;
    tables_.push_back({.columns = columns, .cuts = std::vector<std::bitset<256>>(columns.size())});
    return table_of_[columns] = tables_.size() - 1;
  }

  static size_t AxisIn(const StepTable& table, uint32_t column) {
    return std::ranges::find(table.columns, column) - table.columns.begin();
  }

  // Whether the table stays small enough with one more cut of this column.
  static bool HasRoom(const StepTable& table, uint32_t column) {
    size_t cells = 1;
    for (size_t a = 0; a < table.cuts.size(); ++a)
      cells *= table.cuts[a].count() + (table.columns[a] == column ? 2 : 1);
    return cells <= kMaxCells;
  }

  // Gives the step's cuts to its table or, where that is full, moves them to the nearest that it
  // has. Returns whether any moved.
  bool FitIntoTable(BoostStep& step) {
    StepTable& table = tables_[step.table];
    bool moved = false;
    for (Condition& condition : step.conditions) {
      std::bitset<256>& cuts = table.cuts[AxisIn(table, condition.column)];
      if (cuts.none() || HasRoom(table, condition.column)) cuts.set(condition.cut);
      const uint8_t wanted = condition.cut;
      for (int distance = 1; !cuts[condition.cut]; ++distance) {
        condition.cut = cuts[std::max(wanted - distance, 0)] ? std::max(wanted - distance, 0)
                                                             : std::min(wanted + distance, 255);
        moved = true;
      }
    }
    return moved;
  }

  void SetValues(BoostStep& step) {
    // Where a probability or a rate is near zero, Newton's step can be far too long.
    const double longest = rows_.loss.family().quadratic() ? HUGE_VAL : 4;
    const Index count = rows_.training();
    step.values.resize(Index{1} << step.conditions.size(), rows_.loss.outputs());
    std::vector<double> directions;
    directions.reserve(step.conditions.size());
    for (const Condition& one : step.conditions)
      directions.push_back(layout_.variables[binned_[one.column].variable].direction);
    InParts(step.values.cols(), 4 * count, [&](size_t output) {
      const auto k = static_cast<Index>(output);
      // Four sets of sums, so that no addition waits for the one before.
      std::array<std::array<Slope, 8>, 4> sums{};
      const Slope* slopes = &slopes_[k * count];
      for (Index row = 0; row < count; ++row) sums[row % 4][outcomes_[row]] += slopes[row];
      Vector weights(step.values.rows());
      for (Index i = 0; i < weights.size(); ++i) {
        const Slope sum = sums[0][i] + sums[1][i] + sums[2][i] + sums[3][i];
        weights[i] = sum[1] + kLeafPrecision;
        step.values(i, k) = -kLearningRate * std::clamp(sum[0] / weights[i], -longest, longest);
      }
      if (step.values.cols() == 1) MakeMonotone(directions, weights, step.values);
      double* scores = rows_.scores.col(k).data();
      const double* values = step.values.col(k).data();
      for (size_t row = 0; row < outcomes_.size(); ++row) scores[row] += values[outcomes_[row]];
    });
  }

  // Threads pay only where the parts together take some tens of microseconds.
  template <typename Body>
  static void InParts(size_t parts, Index work_of_part, const Body& body) {
    if (static_cast<Index>(parts) * work_of_part > 150'000) return ParallelFor(parts, body);
    for (size_t part = 0; part < parts; ++part) body(part);
  }

  double Uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  const Layout& layout_;
  StagewiseRows rows_;
  std::vector<BinnedVariable> binned_;
  size_t order_;
  size_t max_tables_;
  std::mt19937_64 random_;
  std::vector<Slope> slopes_;      // outputs x training rows
  std::vector<uint8_t> outcomes_;  // of each row, in the step at hand
  std::vector<BoostStep> steps_;
  std::vector<StepTable> tables_;
  std::map<Columns, size_t> table_of_;
  float noise_ = 0;         // what a condition gains by chance, in the step at hand
  size_t open_tables_ = 0;  // those over several columns
};

}  // namespace

absl::StatusOr<TermSum> BoostTables(const Job& job, const Layout& layout, const TermSum& smooth,
                                    std::span<const uint32_t> training,
                                    std::span<const uint32_t> held, size_t order, size_t& steps) {
  // A step tests one level, so it would take too many to fit a category with more.
  constexpr size_t kMaxBoostedLevels = 32;
  std::vector<uint32_t> variables = smooth.StrongestVariables();
  std::erase_if(variables, [&](uint32_t v) { return layout.variables[v].is_trend(); });
  variables.resize(std::min(variables.size(), kMaxBoostedVariables));
  std::ranges::sort(variables);
  const auto is_boosted = [&](uint32_t v) {
    const Axis* levels = layout.variables[v].levels;
    return std::ranges::binary_search(variables, v) &&
           (levels == nullptr || levels->slots() <= kMaxBoostedLevels);
  };
  TermSum sum = smooth;
  std::erase_if(sum.tables, [&](const FittedTable& table) {
    return !table.derivation && table.variables.size() <= order &&
           std::ranges::all_of(table.variables, is_boosted);
  });
  const double count =
      static_cast<double>(std::min(training.size(), kMaxBoostedRows) + held.size());
  const auto outputs = static_cast<double>(job.outputs());
  MemoryClaim memory = ClaimOn(&job.watch);
  RETURN_IF_ERROR(job.Reserve(memory, variables.size(),
                              count * (static_cast<double>(variables.size()) + 32 * outputs + 48) +
                                  static_cast<double>(steps) * (200 + 64 * outputs),
                              CallsAtOnce(static_cast<double>(variables.size())) * 24 *
                                  static_cast<double>(job.responses.rows())));
  ASSIGN_OR_RETURN(StagewiseRows rows,
                   StagewiseRows::Of(job, layout, sum, training, held, kMaxBoostedRows));
  std::vector<BinnedVariable> binned(variables.size());
  ParallelFor(binned.size(), job.watch, [&](size_t v) {
    binned[v] = BinnedVariable::Of(layout, variables[v], rows.rows, rows.training(),
                                   BinnedVariable::kMissing - 1);
  });
  RETURN_IF_ERROR(job.Alive());
  const size_t max_tables =
      std::min(kMaxTables, layout.max_terms - std::min(layout.max_terms, smooth.terms()));
  steps = Booster(layout, std::move(rows), std::move(binned), order, max_tables).Run(steps, sum);
  RETURN_IF_ERROR(job.Alive());
  return sum;
}

}  // namespace linserve::gam
