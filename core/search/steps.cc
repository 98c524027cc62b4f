#include "core/search/steps.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/features/grid.h"

namespace linserve::gam {
namespace {

// An axis that tells apart what some cuts of a binned variable do.
struct CutAxis {
  Axis axis;
  std::vector<double> ramps;
  std::vector<uint8_t> codes;         // one of each slot
  std::array<uint16_t, 256> slots{};  // of each code
};

CutAxis AxisOfCuts(const Layout& layout, const BinnedVariable& binned,
                   const std::bitset<256>& cuts) {
  const Variable& variable = layout.variables[binned.variable];
  CutAxis made;
  if (variable.levels != nullptr) {
    Axis& axis = made.axis = *variable.levels;
    for (size_t code = 0; code < binned.levels.size(); ++code) {
      if (cuts[code]) axis.listed.push_back(binned.levels[code]);
    }
    std::ranges::sort(axis.listed);
    if (axis.listed.size() + 1 >= axis.levels.size()) axis.listed.clear();
    made.codes.assign(axis.value_slots(), binned.levels.size());
    made.slots.fill(axis.value_slots() - 1);
    for (size_t code = 0; code < binned.levels.size(); ++code) {
      made.slots.at(code) = axis.SlotOfLevel(static_cast<int32_t>(binned.levels[code]));
      if (cuts[code]) made.codes[made.slots.at(code)] = code;
    }
  } else {
    made.axis = {.column = variable.column,
                 .kind = AxisKind::kBins,
                 .part = variable.part,
                 .skip_missing = true};
    made.codes = {0};
    for (size_t code = 0; code < binned.bins; ++code) {
      made.slots.at(code) = made.axis.points.size();
      if (!cuts[code]) continue;
      made.axis.points.push_back(binned.edges[code]);
      made.ramps.push_back(binned.ramps[code]);
      made.codes.push_back(code + 1);
    }
  }
  made.axis.missing_slot = binned.has_missing;
  made.slots[BinnedVariable::kMissing] = made.codes.size();
  if (binned.has_missing) made.codes.push_back(BinnedVariable::kMissing);
  return made;
}

// Splits a table's values into those of each axis alone, and the rest.
class MainEffects {
 public:
  MainEffects(const Grid& grid, Matrix& values, const Vector& masses)
      : grid_(grid), values_(values), masses_(masses) {
    for (const Axis* axis : grid.axes)
      effects.emplace_back(Matrix::Zero(static_cast<Index>(axis->slots()), values.cols()));
    slots_.resize(grid.axes.size());
    for (size_t a = 0; a < slots_.size(); ++a) {
      for (Index cell = 0; cell < values.rows(); ++cell)
        slots_[a].push_back(static_cast<Index>(grid.SlotOf(cell, a)));
    }
  }

  // Takes each slot's mean out of the table.
  void TakeMeans(size_t a) {
    Matrix sums = 0 * effects[a];
    for (Index cell = 0; cell < values_.rows(); ++cell)
      sums.row(slots_[a][cell]) += masses_[cell] * values_.row(cell);
    Take(a, MassesOf(a).cwiseInverse().asDiagonal() * sums);
  }

  // Takes the least rise at each step out of the table, which so stays monotone by itself.
  void TakeLeastRises(size_t a, double direction) {
    const auto steps = static_cast<Index>(grid_.axes[a]->value_slots()) - 1;
    Vector rises = Vector::Constant(steps, HUGE_VAL);
    for (Index cell = 0; cell < values_.rows(); ++cell) {
      const Index slot = slots_[a][cell];
      if (slot >= steps) continue;
      rises[slot] = std::min(
          rises[slot],
          direction * (values_(cell + static_cast<Index>(grid_.Stride(a)), 0) - values_(cell, 0)));
    }
    Matrix taken = 0 * effects[a];
    for (Index slot = 0; slot < steps; ++slot)
      taken(slot + 1, 0) = taken(slot, 0) + direction * std::max(rises[slot], 0.0);
    Take(a, taken);
  }

  // Gives the table and each effect a mean of zero, and returns the sum of their means.
  Vector Center() {
    Eigen::RowVectorXd total = masses_.transpose().lazyProduct(values_);
    values_.rowwise() -= total;
    for (size_t a = 0; a < effects.size(); ++a) {
      const Eigen::RowVectorXd mean = MassesOf(a).transpose().lazyProduct(effects[a]);
      effects[a].rowwise() -= mean;
      total += mean;
    }
    return total.transpose();
  }

  std::vector<Matrix> effects;  // for each axis: slots x outputs

 private:
  Vector MassesOf(size_t a) const {
    Vector masses = Vector::Zero(effects[a].rows());
    for (Index cell = 0; cell < values_.rows(); ++cell) masses[slots_[a][cell]] += masses_[cell];
    return masses;
  }

  void Take(size_t a, const Matrix& part) {
    effects[a] += part;
    values_ -= part(slots_[a], Eigen::all);
  }

  const Grid& grid_;
  Matrix& values_;
  const Vector& masses_;
  std::vector<std::vector<Index>> slots_;  // for each axis, of each cell
};

void AddTable(const Layout& layout, const std::vector<BinnedVariable>& binned, size_t training,
              const std::vector<uint32_t>& columns, const std::vector<const BoostStep*>& steps,
              TermSum& sum) {
  constexpr int kBackfittingRounds = 10;
  const auto axis_of = [&](const Condition& condition) {
    return std::ranges::find(columns, condition.column) - columns.begin();
  };
  std::vector<std::bitset<256>> cuts(columns.size());
  for (const BoostStep* step : steps) {
    for (const Condition& condition : step->conditions) cuts[axis_of(condition)].set(condition.cut);
  }
  FittedTable table;
  std::vector<CutAxis> axes;
  Grid grid;
  for (size_t a = 0; a < columns.size(); ++a) {
    axes.push_back(AxisOfCuts(layout, binned[columns[a]], cuts[a]));
    table.variables.push_back(binned[columns[a]].variable);
    table.axes.push_back(axes[a].axis);
    table.ramps.push_back(axes[a].ramps);
  }
  for (const CutAxis& axis : axes) grid.axes.push_back(&axis.axis);
  table.values = Matrix::Zero(static_cast<Index>(grid.cells()), sum.intercepts.size());
  std::vector<uint8_t> codes(columns.size());
  for (Index cell = 0; cell < table.values.rows(); ++cell) {
    for (size_t a = 0; a < codes.size(); ++a) codes[a] = axes[a].codes[grid.SlotOf(cell, a)];
    for (const BoostStep* step : steps) {
      Index outcome = 0;
      for (const Condition& one : step->conditions)
        outcome = 2 * outcome + (one.Holds(binned[one.column], codes[axis_of(one)]) ? 1 : 0);
      table.values.row(cell) += step->values.row(outcome);
    }
  }
  // A hundredth of a row keeps the means of empty slots finite.
  Vector masses =
      Vector::Constant(table.values.rows(), 0.01 / static_cast<double>(table.values.rows()));
  for (size_t row = 0; row < training; ++row) {
    size_t cell = 0;
    for (size_t a = 0; a < axes.size(); ++a)
      cell = cell * axes[a].codes.size() + axes[a].slots.at(binned[columns[a]].codes[row]);
    ++masses[static_cast<Index>(cell)];
  }
  masses /= masses.sum();
  MainEffects main(grid, table.values, masses);
  for (int round = 0; round < kBackfittingRounds; ++round) {
    for (size_t a = 0; a < axes.size(); ++a) {
      const double direction = axes.size() > 1 ? layout.variables[table.variables[a]].direction : 0;
      direction == 0 ? main.TakeMeans(a) : main.TakeLeastRises(a, direction);
    }
  }
  sum.intercepts += main.Center();
  for (size_t a = 0; a < axes.size(); ++a) {
    sum.Add({.variables = {table.variables[a]},
             .axes = {table.axes[a]},
             .ramps = {table.ramps[a]},
             .values = main.effects[a]});
  }
  if (axes.size() > 1) sum.Add(std::move(table));
}

}  // namespace

void AddSteps(const Layout& layout, const std::vector<BinnedVariable>& binned, size_t training,
              const std::vector<StepTable>& tables, std::span<const BoostStep> steps,
              TermSum& sum) {
  std::vector<std::vector<const BoostStep*>> by_table(tables.size());
  for (const BoostStep& step : steps) by_table[step.table].push_back(&step);
  for (size_t t = 0; t < tables.size() && layout.inputs.Alive().ok(); ++t) {
    if (!by_table[t].empty())
      AddTable(layout, binned, training, tables[t].columns, by_table[t], sum);
  }
}

}  // namespace linserve::gam
