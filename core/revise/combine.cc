#include "core/revise/combine.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/base/fault.h"
#include "core/data/spelling.h"
#include "core/features/regrid.h"
#include "core/model/effects.h"
#include "core/revise/drop_terms.h"

namespace linserve {
namespace {

template <typename T>
void AppendAll(const std::vector<T>& more, std::vector<T>& all) {
  all.insert(all.end(), more.begin(), more.end());
}

absl::Status CannotCombine(const std::string& why) {
  return Refusal(FaultReason::kModelLacks, "the models cannot be combined: {}", why);
}

bool HasWordVectors(const Model& model) {
  return std::ranges::any_of(model.features.state().maps, [](const FeatureMap& map) {
    return std::holds_alternative<WordVectorMap>(map);
  });
}

absl::Status CheckFactors(const Model& first, const Model& second) {
  for (const Model* model : {&first, &second}) {
    const char* which = model == &first ? "the first" : "the second";
    if (model->output_count() != 1 || !model->is_multiplicative())
      return CannotCombine(
          fmt::format("{} needs one target, and the log link or a log target", which));
    if (!model->spec.loss.bounds.empty()) {
      return CannotCombine(
          fmt::format("the predictions of {} stop at a bound; train it with the log link by name, "
                      "which has none",
                      which));
    }
  }
  const Spec& a = first.spec;
  const Spec& b = second.spec;
  if (!a.exposure_column.empty() && !b.exposure_column.empty())
    return CannotCombine("both have an exposure, which would count twice");
  if (!a.offset_column.empty() && !b.offset_column.empty())
    return CannotCombine("both have an offset, and a model takes one");
  if (!std::ranges::is_permutation(a.inputs.missing_markers, b.inputs.missing_markers))
    return CannotCombine("they take different cells for missing ones");
  if (HasWordVectors(first) && HasWordVectors(second))
    return CannotCombine("both have word vectors, and a model takes one set");
  return absl::OkStatus();
}

absl::Status JoinInput(const InputColumn& input, Schema& schema) {
  const auto known = std::ranges::find(schema, input.name, &InputColumn::name);
  if (known == schema.end()) {
    schema.push_back(input);
    return absl::OkStatus();
  }
  const auto form = [](const InputColumn& column) {
    return std::tuple(column.type, column.width, column.numeric_levels, column.zoning,
                      column.zone ? column.zone->name : "");
  };
  if (form(*known) != form(input))
    return CannotCombine(fmt::format("they read column {} as different types", Quoted(input.name)));
  known->level_count = std::max(known->level_count, input.level_count);
  if (known->range && input.range) {
    known->range = {.least = std::min(known->range->least, input.range->least),
                    .most = std::max(known->range->most, input.range->most)};
  }
  return absl::OkStatus();
}

// Appends a model's terms to a product whose schema has its inputs.
void AppendFactor(const Model& factor, FeatureState& all, Model& product) {
  FeatureState own = factor.features.state();
  std::vector<size_t> places(own.columns.size());
  for (size_t c = 0; c < places.size(); ++c) {
    std::string& name = own.columns[c];
    const auto find = [&] {
      return places[c] = std::ranges::find(all.columns, name) - all.columns.begin();
    };
    if (find(); c < factor.schema.size()) continue;
    FeatureState step{.derivations = {own.derivations[c - factor.schema.size()]}};
    RenumberColumns(places, step);
    // A derived column is shared only where it has the same formula.
    const size_t inputs = product.schema.size();
    while (find() < all.columns.size() &&
           (places[c] < inputs || all.derivations[places[c] - inputs] != step.derivations[0]))
      name += "'";
    if (places[c] < all.columns.size()) continue;
    all.columns.push_back(name);
    all.derivations.push_back(step.derivations[0]);
  }
  RenumberColumns(places, own);
  AppendAll(own.maps, all.maps);
  AppendAll(own.complete, all.complete);
  AppendAll(own.required, all.required);
  AppendAll(own.closed, all.closed);
  for (const LevelTotals& totals : factor.level_totals) {
    product.level_totals.push_back({.column = totals.column,
                                    .first_feature = product.centers.size() + totals.first_feature,
                                    .exposures = totals.exposures});
  }
  AppendAll(factor.centers, product.centers);
  AppendAll(factor.deviations, product.deviations);
  AppendAll(factor.means, product.means);
  AppendAll(factor.coefficients, product.coefficients);
  product.centered_intercepts[0] +=
      factor.centered_intercepts[0] + (factor.smearing.empty() ? 0 : std::log(factor.smearing[0]));
  product.baseline[0] *= factor.baseline[0];
}

// An axis on which the tables of both can be written exactly, unless their kinds differ.
std::optional<Axis> UnionOf(const Axis& a, const Axis& b) {
  if (std::tie(a.column, a.kind, a.part) != std::tie(b.column, b.kind, b.part) ||
      a.levels.literal() != b.levels.literal())
    return std::nullopt;
  Axis axis = a;
  axis.listed.clear();
  axis.missing_slot |= b.missing_slot || a.skip_missing != b.skip_missing || a.fill != b.fill;
  axis.points.clear();
  std::ranges::set_union(a.points, b.points, std::back_inserter(axis.points));
  std::vector<std::string> levels = a.levels.entries();
  std::ranges::copy_if(b.levels.entries(), std::back_inserter(levels),
                       [&](const std::string& level) { return a.levels.FindLevel(level) < 0; });
  axis.levels = Vocabulary(std::move(levels), a.levels.literal());
  return axis;
}

// Turns two terms of a product into one, which it appends.
class TermMerger {
 public:
  TermMerger(FeatureState& state, Model& product) : state_(state), product_(product) {}

  bool Merge(const Term& a, const Term& b) {
    if (a.is_table()) return MergeTables(a, b);
    const auto* line = std::get_if<NumberMap>(a.map);
    const auto* other = std::get_if<NumberMap>(b.map);
    const double first = product_.coefficients[a.first];
    const double second = product_.coefficients[b.first];
    if (line != nullptr && other != nullptr && std::abs(first + second) > 1e-6 * std::abs(first)) {
      // A missing cell keeps the score that both gave it.
      state_.maps.emplace_back(
          NumberMap{.column = line->column,
                    .mean = (first * line->mean + second * other->mean) / (first + second)});
    } else if (std::holds_alternative<MissingMap>(*a.map) &&
               std::holds_alternative<MissingMap>(*b.map)) {
      state_.maps.push_back(*a.map);
    } else {
      return false;
    }
    product_.centered_intercepts[0] +=
        second * (product_.centers[a.first] - product_.centers[b.first]);
    for (auto* each : {&product_.centers, &product_.deviations, &product_.means})
      each->push_back(each->at(a.first));
    product_.coefficients.push_back(first + second);
    return true;
  }

 private:
  static Matrix OnAxes(const Term& term, const double* values, const std::vector<Axis>& axes) {
    Matrix table = Eigen::Map<const Vector>(values, static_cast<Index>(term.width));
    std::vector<Axis> own;
    own.reserve(term.grid.axes.size());
    for (const Axis* axis : term.grid.axes) own.push_back(*axis);
    for (size_t a = 0; a < axes.size(); ++a) {
      table = Regridded(table, own, a, axes[a]);
      own[a] = axes[a];
    }
    return table;
  }

  // Totals over the first term's rows, each in the cell where its own cell begins.
  static std::vector<double> Moved(const Term& term, const double* totals, const Grid& grid) {
    std::vector<std::vector<AxisPosition>> positions;
    positions.reserve(grid.axes.size());
    for (size_t a = 0; a < grid.axes.size(); ++a)
      positions.push_back(SlotsOn(*grid.axes[a], *term.grid.axes[a]));
    std::vector<double> moved(grid.cells());
    for (size_t cell = 0; cell < term.width; ++cell) {
      size_t to = 0;
      for (size_t a = 0; a < positions.size(); ++a)
        to += std::max(positions[a][term.grid.SlotOf(cell, a)].slot, 0) * grid.Stride(a);
      moved[to] += totals[cell];
    }
    return moved;
  }

  bool MergeTables(const Term& a, const Term& b) {
    constexpr size_t kMaxGrowth = 4;
    if (a.grid.axes.size() != b.grid.axes.size()) return false;
    std::vector<Axis> axes;
    bool same_slots = true;  // as the first has, apart from levels that it never saw
    for (size_t i = 0; i < a.grid.axes.size(); ++i) {
      const Axis& own = *a.grid.axes[i];
      const std::optional<Axis> axis = UnionOf(own, *b.grid.axes[i]);
      if (!axis) return false;
      axes.push_back(*axis);
      same_slots &= axis->points == own.points && own.listed.empty();
    }
    const TablesMap map = TablesMap::Of(axes);
    const Grid grid = map.GridOf(map.terms[0]);
    if (grid.cells() > kMaxGrowth * (a.width + b.width)) return false;
    const size_t first = product_.centers.size();
    const auto totals =
        std::ranges::find(product_.level_totals, a.first, &LevelTotals::first_feature);
    if (same_slots && totals != product_.level_totals.end() &&
        totals->exposures.size() == a.width) {
      product_.level_totals.push_back({.column = totals->column,
                                       .first_feature = first,
                                       .exposures = Moved(a, totals->exposures.data(), grid)});
    }
    AppendAll(Elements(Matrix(OnAxes(a, &product_.coefficients[a.first], axes) +
                              OnAxes(b, &product_.coefficients[b.first], axes))),
              product_.coefficients);
    for (const double share : Moved(a, &product_.means[a.first], grid)) {
      product_.means.push_back(share);
      product_.deviations.push_back(std::sqrt(std::max(share * (1 - share), 0.0)));
    }
    product_.centers.resize(product_.means.size());
    state_.maps.emplace_back(map);
    return true;
  }

  FeatureState& state_;
  Model& product_;
};

absl::Status MergeTerms(size_t terms_of_first, Model& product) {
  const FeatureSet features = product.features;
  const std::vector<Term>& terms = features.terms();
  const std::vector<Effect> effects = EffectsOfTerms(product);
  std::multimap<std::string, size_t> unmerged;
  for (size_t t = terms_of_first; t < terms.size(); ++t) unmerged.emplace(effects[t].term, t);
  FeatureState state = features.state();
  TermMerger merger(state, product);
  std::vector<bool> dropped(terms.size());
  for (size_t a = 0; a < terms_of_first; ++a) {
    for (auto [b, end] = unmerged.equal_range(effects[a].term); b != end; ++b) {
      if (!merger.Merge(terms[a], terms[b->second])) continue;
      for (const size_t t : {a, b->second}) {
        dropped[t] = true;
        std::ranges::fill(std::span(product.coefficients).subspan(terms[t].first, terms[t].width),
                          0);
      }
      dropped.push_back(false);
      unmerged.erase(b);
      break;
    }
  }
  product.features = FeatureSet(std::move(state));
  return DropTerms(dropped, product);
}

// A level that only one model saw has no effect in the other, and the product cannot tell of it.
void WarnOfUnsharedLevels(const Model& first, const Model& second, Warnings& warnings) {
  const std::vector<const Vocabulary*> ours = first.features.LevelsByColumn();
  const std::vector<const Vocabulary*> theirs = second.features.LevelsByColumn();
  for (size_t c = 0; c < first.schema.size(); ++c) {
    const std::string& name = first.schema[c].name;
    const auto other = std::ranges::find(second.schema, name, &InputColumn::name);
    if (other == second.schema.end() || ours[c] == nullptr) continue;
    const Vocabulary* known = theirs[other - second.schema.begin()];
    std::vector<std::string> unseen;
    std::ranges::copy_if(
        ours[c]->entries(), std::back_inserter(unseen),
        [&](const std::string& level) { return known != nullptr && known->FindLevel(level) < 0; });
    if (unseen.empty()) continue;
    warnings.push_back(
        {WarningReason::kUnseenLevel,
         fmt::format("the model of {} never saw {} in column {}, and scores it as no level",
                     Quoted(second.spec.targets[0]), QuotedList(unseen), Quoted(name)),
         {name}});
  }
}

}  // namespace

absl::StatusOr<Model> Combine(const Model& first, const Model& second, const std::string& target) {
  RETURN_IF_ERROR(CheckFactors(first, second));
  Model product{.inputs_unordered = first.inputs_unordered || second.inputs_unordered,
                .centered_intercepts = {0},
                .baseline = {1}};
  // A count times an amount is an amount that is often zero.
  product.spec = {.targets = {target},
                  .task = Task::kRegression,
                  .inputs = first.spec.inputs,
                  .features = {.intercept = true},
                  .loss = {.kind = LossKind::kTweedie, .power = 1.5},
                  .exposure_column = first.spec.exposure_column + second.spec.exposure_column,
                  .offset_column = first.spec.offset_column + second.spec.offset_column};
  InputSpec& inputs = product.spec.inputs;
  inputs.drop.clear();
  inputs.only.clear();
  inputs.unseen_levels = std::max(inputs.unseen_levels, second.spec.inputs.unseen_levels);
  FeatureState state;
  for (const Model* factor : {&first, &second}) {
    for (const InputColumn& input : factor->schema)
      RETURN_IF_ERROR(JoinInput(input, product.schema));
  }
  for (const InputColumn& input : product.schema) state.columns.push_back(input.name);
  if (std::ranges::count(state.columns, target) > 0)
    return CannotCombine(
        fmt::format("their product's target cannot be {}, which is an input", Quoted(target)));
  for (const Model* factor : {&first, &second}) AppendFactor(*factor, state, product);
  // The second model's rows, such as those with a claim, are seldom the portfolio.
  std::erase_if(product.level_totals, [&](const LevelTotals& totals) {
    return totals.first_feature >= first.feature_count();
  });
  for (std::vector<size_t>* listed : {&state.complete, &state.required, &state.closed}) {
    std::ranges::sort(*listed);
    listed->erase(std::unique(listed->begin(), listed->end()), listed->end());
  }
  ASSIGN_OR_RETURN(product.features, FeatureSet::Checked(std::move(state), product.schema));
  product.summary = {.solver = "a product of two models",
                     .converged = first.summary.converged && second.summary.converged,
                     .no_inference = {.reason = FaultReason::kModelLacks,
                                      .cause = "it is a product of two models"}};
  RETURN_IF_ERROR(MergeTerms(first.features.terms().size(), product));
  product.summary.terms = RankTerms(product);
  WarnOfUnsharedLevels(first, second, product.warnings);
  WarnOfUnsharedLevels(second, first, product.warnings);
  RETURN_IF_ERROR(product.Check());
  return product;
}

}  // namespace linserve
