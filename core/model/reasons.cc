#include "core/model/reasons.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/spelling.h"
#include "core/features/feature_state.h"

namespace linserve {
namespace {

// A bag of words, with its first feature and its rows.
struct ScoredBag {
  const BagOfWordsMap* map;
  size_t first;
  const SparseBlock* block = nullptr;
};

std::vector<ScoredBag> BagsOf(const Model& model, const ScoredRows& rows) {
  std::vector<ScoredBag> bags;
  for (const Term& term : model.features.terms()) {
    const auto* bag = std::get_if<BagOfWordsMap>(term.map);
    if (bag != nullptr && bag->rules.longest_chars == 0) bags.push_back({bag, term.first});
  }
  size_t first = 0;
  for (const FeatureBlock& block : rows.blocks) {
    const auto bag = std::ranges::find(bags, first, &ScoredBag::first);
    if (bag != bags.end()) bag->block = &std::get<SparseBlock>(block);
    first += std::visit([](const auto& any) { return any.width; }, block);
  }
  return bags;
}

// A column, or with a bag one of its terms.
struct PossibleReason {
  double value;
  size_t index;
  const BagOfWordsMap* bag = nullptr;
};

}  // namespace

absl::StatusOr<Push> Push::Toward(const Model& model, const std::string& toward) {
  if (!model.is_classifier()) {
    if (toward == "higher" || toward == "lower")
      return Push{.sign = toward == "higher" ? 1.0 : -1.0};
    return InvalidArgument("a regression's reasons push toward 'higher' or 'lower', not {}",
                           Quoted(toward));
  }
  const ClassList classes{.labels = model.classes, .numeric = model.numeric_classes};
  ASSIGN_OR_RETURN(const size_t label, classes.Require(toward, "the label to push toward"));
  if (model.output_count() > 1) return Push{.output = label};
  return Push{.sign = label == model.PositiveClass() ? 1.0 : -1.0};
}

void AppendReasons(const Model& model, const Explainer& explainer, const ScoredRows& rows,
                   std::span<const int32_t> labels, size_t count, const std::optional<Push>& push,
                   std::vector<Reason>& reasons) {
  const size_t outputs = model.output_count();
  const size_t columns = model.schema.size();
  const ColumnNames names = model.features.state().columns;
  const std::vector<ScoredBag> bags = BagsOf(model, rows);
  std::vector<bool> by_words(columns);
  for (const ScoredBag& bag : bags) by_words[bag.map->column] = true;
  std::vector<double> contributions;
  explainer.Explain(rows, contributions);
  std::vector<PossibleReason> possible;
  for (size_t row = 0; row < rows.count; ++row) {
    const size_t k = push ? push->output : outputs == 1 ? 0 : labels[row];
    possible.clear();
    for (size_t c = 0; c < columns; ++c) {
      if (!by_words[c]) possible.push_back({contributions[(row * outputs + k) * columns + c], c});
    }
    for (const ScoredBag& bag : bags) {
      for (size_t e = bag.block->row_starts[row]; e < bag.block->row_starts[row + 1]; ++e) {
        const size_t term = bag.block->indices[e];
        const double coefficient = model.coefficients[(bag.first + term) * outputs + k];
        possible.push_back({bag.block->values[e] * coefficient, term, bag.map});
      }
    }
    if (push)
      std::erase_if(possible, [&](const auto& one) { return !(push->sign * one.value > 0); });
    std::ranges::stable_sort(possible, {}, [](const auto& one) { return -std::abs(one.value); });
    for (size_t i = 0; i < count; ++i) {
      Reason& reason = reasons.emplace_back();
      if (i >= possible.size()) continue;
      const PossibleReason& one = possible[i];
      reason = {one.bag == nullptr ? names[one.index] : one.bag->Label(one.index, names).name,
                one.value};
    }
  }
}

size_t LongestReason(const Model& model) {
  size_t column = 0;
  for (const InputColumn& input : model.schema) column = std::max(column, input.name.size());
  size_t word = 0;
  for (const FeatureMap& map : model.features.state().maps) {
    const auto* bag = std::get_if<BagOfWordsMap>(&map);
    if (bag == nullptr || bag->rules.longest_chars > 0) continue;
    word = std::max(word, bag->terms.longest() + 1);
  }
  return column + word;
}

}  // namespace linserve
