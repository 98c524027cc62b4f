#include "core/revise/overrides.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/data/spelling.h"
#include "core/design/orderings.h"
#include "core/features/feature_state.h"
#include "core/model/effects.h"
#include "core/revise/drop_terms.h"

namespace linserve {
namespace {

// A spreadsheet saves nine decimals or ten digits, and six digits of a tiny or a huge number.
bool SameAsSaved(double exact, double saved) {
  const double gap = std::abs(exact - saved);
  const double size = std::abs(exact);
  return gap <= 1e-9 * size || (gap <= 1e-5 * size && (gap <= 6e-10 || size >= 1e11));
}

// Finds names as a spreadsheet gives them back: guarded or not, in capitals, or as rounded numbers.
class Spellings {
 public:
  Spellings(const std::vector<std::string>& names, const EffectFile& file) {
    for (size_t i = 0; i < names.size(); ++i) {
      exact_.emplace(names[i], i);
      if (double number = 0; absl::SimpleAtod(names[i], &number) && std::isfinite(number))
        numbers_.emplace(number, i);
      const auto [folded, added] = folded_.emplace(absl::AsciiStrToLower(names[i]), i);
      if (!added && names[folded->second.value_or(i)] != names[i]) folded->second.reset();
    }
    for (size_t i = 0; i < names.size(); ++i) exact_.emplace(file.printed(names[i]), i);
  }

  std::optional<size_t> Find(const EffectCell& cell) const {
    if (const auto same = exact_.find(cell.text); same != exact_.end()) return same->second;
    if (cell.number && !numbers_.empty()) {
      auto near = numbers_.lower_bound(*cell.number);
      if (near == numbers_.end() ||
          (near != numbers_.begin() &&
           *cell.number - std::prev(near)->first < near->first - *cell.number))
        --near;
      if (SameAsSaved(near->first, *cell.number)) return near->second;
    }
    const auto folded = folded_.find(absl::AsciiStrToLower(cell.text));
    return folded == folded_.end() ? std::nullopt : folded->second;
  }

 private:
  std::map<std::string, size_t> exact_;
  std::map<double, size_t> numbers_;
  std::map<std::string, std::optional<size_t>> folded_;  // none where several fold alike
};

template <typename... Args>
absl::Status BadLine(int64_t line, fmt::format_string<Args...> format, Args&&... args) {
  return InvalidArgument("the effects, line {}: {}", line,
                         fmt::format(format, std::forward<Args>(args)...));
}

class Overrider {
 public:
  Overrider(const EffectFile& file, Model& model)
      : file_(file),
        model_(model),
        terms_(model.features.terms()),
        effects_(EffectsOfTerms(model)),
        output_names_(model.OutputNames()),
        outputs_(output_names_, file),
        axes_(terms_.size()),
        out_({.intercepts = std::vector<std::optional<double>>(model.output_count())}) {
    for (size_t t = 0; t < terms_.size(); ++t) {
      names_.push_back(effects_[t].term);
      named_.emplace(effects_[t].term, t);
      if (terms_[t].is_table() || IsLine(t)) continue;
      // A block of features lists only its strongest, and any of them may be changed.
      std::vector<std::string>& labels = effects_[t].axes[0].labels;
      labels.resize(terms_[t].width);
      for (size_t j = 0; j < labels.size(); ++j)
        labels[j] = model.features.NameOf(terms_[t].first + j);
    }
    names_.emplace_back("(intercept)");
  }

  absl::StatusOr<Overrides> Run() && {
    const Spellings terms(names_, file_);
    for (const EffectRow& row : file_.rows) RETURN_IF_ERROR(Take(row, terms));
    for (const auto& [key, points] : points_)
      RETURN_IF_ERROR(SetLine(key.first, key.second, points));
    RETURN_IF_ERROR(CheckConstraints());
    UpdateIntercepts(model_);
    return std::move(out_);
  }

 private:
  struct Point {
    double value;
    int64_t changed_on;  // a line, or 0
  };

  bool IsLine(size_t term) const { return std::holds_alternative<NumberMap>(*terms_[term].map); }

  // The row's cell of a term, and its slots' names.
  absl::StatusOr<size_t> CellOf(const EffectRow& row, size_t term,
                                std::vector<std::string>& slots) {
    const std::vector<EffectAxis>& axes = effects_[term].axes;
    for (size_t a = axes_[term].size(); a < axes.size(); ++a)
      axes_[term].emplace_back(axes[a].labels, file_);
    size_t cell = 0;
    slots.clear();
    for (size_t a = 0; a < std::max(axes.size(), row.slots.size()); ++a) {
      const EffectCell given = a < row.slots.size() ? row.slots[a] : EffectCell();
      if (a >= axes.size() && given.text.empty()) continue;
      const std::optional<size_t> slot =
          a < axes.size() ? axes_[term][a].Find(given) : std::nullopt;
      if (!slot) {
        return BadLine(
            row.line, "the term {} has no value {}{}", Quoted(names_[term]), Quoted(given.text),
            a < axes.size() ? "; its values are " + QuotedList(axes[a].labels) : " in that column");
      }
      cell = cell * axes[a].labels.size() + *slot;
      slots.push_back(axes[a].labels[*slot]);
    }
    return cell;
  }

  absl::Status Take(const EffectRow& row, const Spellings& terms) {
    const std::optional<size_t> output =
        row.output.text.empty() && output_names_.size() == 1 ? 0 : outputs_.Find(row.output);
    if (!output) {
      return BadLine(row.line, "the model has no output {}; it has {}", Quoted(row.output.text),
                     QuotedList(output_names_));
    }
    const std::optional<size_t> found = terms.Find(row.term);
    if (!found) {
      return BadLine(row.line, "the model has no term {}; it has {}", Quoted(row.term.text),
                     QuotedList(names_));
    }
    ChangedEffect change{
        .output = output_names_[*output], .term = names_[*found], .after = row.effect};
    // Several terms may have one name, as a column's bins and its line do.
    size_t term = terms_.size();
    absl::StatusOr<size_t> cell = 0;
    for (auto [next, end] = named_.equal_range(change.term); next != end; ++next) {
      cell = CellOf(row, term = next->second, change.slots);
      if (cell.ok() && !seen_.contains({term, *cell, *output})) break;
    }
    RETURN_IF_ERROR(cell.status());
    if (const auto [first, added] = seen_.emplace(std::tuple(term, *cell, *output), row.line);
        !added)
      return BadLine(row.line, "it repeats the effect of line {}", first->second);

    const size_t outputs = model_.output_count();
    const bool intercept = term == terms_.size();
    const size_t at = intercept ? 0 : (terms_[term].first + *cell) * outputs + *output;
    change.before = intercept      ? model_.intercepts[*output]
                    : IsLine(term) ? effects_[term].values[*cell * outputs + *output]
                                   : model_.coefficients[at];
    const bool same = SameAsSaved(change.before, change.after);
    if (!intercept && IsLine(term)) {
      points_[{term, *output}][effects_[term].axes[0].knots[*cell]] = {
          .value = same ? change.before : change.after, .changed_on = same ? 0 : row.line};
    } else if (!same && !intercept) {
      model_.coefficients[at] = change.after;
      lines_[at] = row.line;
    } else if (!same) {
      if (model_.spec.features.intercept == false)
        return BadLine(row.line, "the model has no intercept");
      out_.intercepts[*output] = change.after;
    }
    if (!same) out_.changes.push_back(std::move(change));
    return absl::OkStatus();
  }

  // A plain number keeps a straight line. What that has at zero goes to the intercept.
  absl::Status SetLine(size_t term, size_t output, const std::map<double, Point>& points) {
    int64_t line = 0;
    for (const auto& [x, point] : points) line = std::max(line, point.changed_on);
    if (line == 0) return absl::OkStatus();
    const auto& [low, first] = *points.begin();
    const auto& [high, last] = *points.rbegin();
    const double slope = (last.value - first.value) / (high - low);
    const double at_zero = first.value - slope * low;
    const double slack = 1e-6 * std::max(std::abs(first.value), std::abs(last.value));
    const auto on_line = [&](const auto& point) {
      return std::abs(at_zero + slope * point.first - point.second.value) <= slack;
    };
    if (!std::ranges::all_of(points, on_line)) {
      return BadLine(line,
                     "{} has a straight line, so give it two points, or three that lie on one; for "
                     "a curve, train it with a spline or with bins",
                     Quoted(names_[term]));
    }
    const size_t feature = terms_[term].first;
    double& coefficient = model_.coefficients[feature * model_.output_count() + output];
    if (model_.spec.features.intercept != false)
      model_.centered_intercepts[output] +=
          at_zero + (slope - coefficient) * model_.centers[feature];
    if (std::optional<double>& intercept = out_.intercepts[output]) *intercept += at_zero;
    coefficient = slope;
    lines_[feature * model_.output_count() + output] = line;
    return absl::OkStatus();
  }

  absl::Status CheckConstraints() {
    const std::vector<Ordering> orderings = AllOrderings(model_.spec.features, model_.features);
    if (orderings.empty()) return absl::OkStatus();
    const auto value_of = [&](Index j) { return j < 0 ? 0 : model_.coefficients[j]; };
    for (const auto& [above, below] : orderings) {
      if (value_of(above) >= value_of(below) || SameAsSaved(value_of(above), value_of(below)))
        continue;
      const auto feature = static_cast<size_t>(std::max(above, below));
      const Term& term = std::ranges::upper_bound(terms_, feature, {}, &Term::first)[-1];
      const bool rises = above < 0 || (below >= 0 && above < below);
      const int64_t line = std::max(above < 0 ? 0 : lines_[above], below < 0 ? 0 : lines_[below]);
      return BadLine(line, "the model is monotone, and the effect of {} would {} at {}",
                     Quoted(names_[&term - terms_.data()]),
                     rises ? "rise against its decreasing constraint"
                           : "fall against its increasing constraint",
                     Quoted(model_.features.NameOf(feature)));
    }
    Coefficients exact = Eigen::Map<const Coefficients>(model_.coefficients.data(),
                                                        std::ssize(model_.coefficients), 1);
    Enforce(orderings, exact);
    model_.coefficients = Elements(exact);
    return absl::OkStatus();
  }

  const EffectFile& file_;
  Model& model_;
  const std::vector<Term>& terms_;
  std::vector<Effect> effects_;
  std::vector<std::string> names_;  // of the terms, and then of the intercept
  std::multimap<std::string, size_t> named_;
  std::vector<std::string> output_names_;
  Spellings outputs_;
  std::vector<std::vector<Spellings>> axes_;                    // of each term that a row has named
  std::map<std::tuple<size_t, size_t, size_t>, int64_t> seen_;  // a line by term, cell and output
  std::map<std::pair<size_t, size_t>, std::map<double, Point>> points_;  // by term and output
  std::map<size_t, int64_t> lines_;  // on which each coefficient changed
  Overrides out_;
};

}  // namespace

absl::StatusOr<Overrides> ApplyOverrides(const EffectFile& file, Model& model) {
  return Overrider(file, model).Run();
}

}  // namespace linserve
