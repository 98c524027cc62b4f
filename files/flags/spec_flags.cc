#include "files/flags/spec_flags.h"

#include <absl/strings/str_join.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <map>

#include "files/flags/spec_options.h"
#include "files/read/number.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

using FlagText = const std::string&;
using FlagTexts = const std::vector<std::string>&;

void ParseSpec(const std::string& json, v1::Spec& spec) {
  const auto status = google::protobuf::util::JsonStringToMessage(json, &spec);
  if (!status.ok()) Fail("{}", std::string(status.message()));
}

Flag::Values DeclareAs(v1::Spec& spec, v1::ColumnType type) {
  return [&spec, type](FlagTexts names) {
    auto& columns = *spec.mutable_inputs()->mutable_columns();
    for (const std::string& name : names) {
      const auto known = std::ranges::find(columns, name, &v1::ColumnSpec::name);
      v1::ColumnSpec& column = known == columns.end() ? *columns.Add() : *known;
      column.set_name(name);
      column.set_type(type);
    }
  };
}

v1::FeatureMap& AddMapOf(v1::Spec& spec, const std::string& columns) {
  v1::FeatureMap& map = *spec.mutable_features()->add_maps();
  map.add_columns(columns);
  return map;
}

// From COL or COL=EDGE,... A name may itself hold =.
void AddBins(v1::Spec& spec, const std::string& text) {
  const size_t equals = text.rfind('=');
  const std::vector<std::string> edges = SplitAtCommas(text.substr(equals + 1));
  const bool given = equals != std::string::npos && !edges.empty() && ParsePlainNumber(edges[0]);
  v1::Bins& bins = *AddMapOf(spec, given ? text.substr(0, equals) : text).mutable_bins();
  for (size_t i = 0; given && i < edges.size(); ++i) bins.add_edges(NumberValue(edges[i]));
}

void SetCharNgrams(v1::Spec& spec, const std::string& range) {
  const size_t dash = range.find('-');
  v1::CharNgrams& chars = *MapOfKind(spec, v1::FeatureMap::kCharNgrams).mutable_char_ngrams();
  chars.set_shortest(CountValue(range.substr(0, dash)));
  chars.set_longest(CountValue(range.substr(dash + 1)));
}

// Splits "KEY=1,KEY=2". A key may itself hold = and commas.
std::vector<std::pair<std::string, double>> KeyedNumbers(std::string_view list, const char* form) {
  std::vector<std::pair<std::string, double>> pairs;
  for (size_t end = 0; !list.empty();) {
    end = std::min(list.find(',', end + 1), list.size());
    const size_t equals = list.substr(0, end).rfind('=');
    const auto number = ParsePlainNumber(Trim(list.substr(equals + 1, end - equals - 1)));
    if (equals != std::string_view::npos && number) {
      pairs.emplace_back(Trim(list.substr(0, equals)), *number);
      list.remove_prefix(std::min(end + 1, list.size()));
      end = 0;
    } else if (end == list.size()) {
      Fail("{} is not {}", Quoted(list), form);
    }
  }
  return pairs;
}

void SetClassWeights(const std::string& text, v1::LossSpec& loss) {
  loss.clear_class_weights();
  loss.set_balance_classes(text == "balanced");
  if (loss.balance_classes()) return;
  for (const auto& [label, weight] : KeyedNumbers(text, "'balanced' or LABEL=WEIGHT")) {
    (*loss.mutable_class_weights())[label] = weight;
  }
}

void AddCosts(const std::string& list, v1::Decision& decision) {
  for (const auto& [labels, amount] : KeyedNumbers(list, "ACTUAL:PREDICTED=COST")) {
    const size_t colon = labels.find(':');
    if (colon == std::string::npos || colon != labels.rfind(':')) {
      Fail("{} is not two labels parted by one colon", Quoted(labels));
    }
    v1::Cost& cost = *decision.add_costs();
    cost.set_actual(labels.substr(0, colon));
    cost.set_predicted(labels.substr(colon + 1));
    cost.set_cost(amount);
  }
}

void SetCosts(FlagTexts lists, v1::Decision& decision) {
  decision.clear_costs();
  for (FlagText list : lists) AddCosts(list, decision);
}

// A level may hold = itself, as in age=>=65, so the first one parts it from the column.
void SetReference(v1::Spec& spec, const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) Fail("{} is not COL=LEVEL", Quoted(text));
  const std::string name(Trim(std::string_view(text).substr(0, equals)));
  DeclareAs(spec, v1::COLUMN_TYPE_CATEGORY)({name});
  auto& levels =
      *std::ranges::find(*spec.mutable_inputs()->mutable_columns(), name, &v1::ColumnSpec::name)
           ->mutable_levels();
  levels.Clear();
  levels.Add(std::string(Trim(std::string_view(text).substr(equals + 1))));
}

void SetFeatures(const std::string& kind, SpecFlags& flags) {
  v1::FeatureSpec& features = *flags.spec.mutable_features();
  features.set_automatic(
      ChoiceValue<bool>(kind, {{"plain", false}, {"auto", true}, {"curves", true}}));
  flags.only_curves = kind == "curves";
  // The spec that this overrides may have been one of curves.
  if (features.max_order() == 1 || kind == "plain") features.clear_max_order();
  if (flags.only_curves) features.set_max_order(1);
}

void SetFolds(const std::string& text, v1::ValidationSpec& validation) {
  const bool each_row = text == "loo";
  validation.set_method(each_row ? v1::VALIDATION_METHOD_LEAVE_ONE_OUT
                                 : v1::VALIDATION_METHOD_K_FOLD);
  validation.clear_holdout_fraction();
  each_row ? validation.clear_folds() : validation.set_folds(CountValue(text));
}

// The handlers of the flags that do more than set their field.
std::map<std::string, decltype(Flag::handler)> SpecialHandlers(SpecFlags& flags) {
  v1::Spec& spec = flags.spec;
  const auto each = [&spec](auto add) -> Flag::Values {
    return [&spec, add](FlagTexts texts) {
      for (FlagText text : texts) add(spec, text);
    };
  };
  return {{"--categorical", DeclareAs(spec, v1::COLUMN_TYPE_CATEGORY)},
          {"--number", DeclareAs(spec, v1::COLUMN_TYPE_NUMBER)},
          {"--text", DeclareAs(spec, v1::COLUMN_TYPE_TEXT)},
          {"--timestamp", DeclareAs(spec, v1::COLUMN_TYPE_TIMESTAMP)},
          {"--reference", each(SetReference)},
          {"--derive", Store(flags.formulas)},
          {"--features", [&](FlagText text) { SetFeatures(text, flags); }},
          {"--max-order",
           [&](FlagText text) {
             if (flags.only_curves && CountValue(text) != 1)
               Fail("curves have one column each; for more, ask for --features auto");
             spec.mutable_features()->set_max_order(CountValue(text));
           }},
          {"--spline",
           each([](v1::Spec& own, FlagText name) { AddMapOf(own, name).mutable_spline(); })},
          {"--bins", each(AddBins)},
          {"--interact",
           each([](v1::Spec& own, FlagText names) { AddMapOf(own, names).mutable_interaction(); })},
          {"--char-ngrams", [&](FlagText range) { SetCharNgrams(spec, range); }},
          {"--vectors",
           [&](FlagText path) {
             flags.vectors_path = path;
             MapOfKind(spec, v1::FeatureMap::kWordVectors).mutable_word_vectors();
           }},
          {"--class-weight", [&](FlagText text) { SetClassWeights(text, *spec.mutable_loss()); }},
          {"--cost", [&](FlagTexts lists) { SetCosts(lists, *spec.mutable_decision()); }},
          {"--cluster",
           [&](FlagTexts names) {
             spec.mutable_inference()->set_cluster_column(absl::StrJoin(names, ","));
             spec.mutable_inference()->clear_second_cluster_column();
           }},
          {"--folds", [&](FlagText text) { SetFolds(text, *spec.mutable_validation()); }},
          {"--holdout",
           [&](FlagText text) {
             spec.mutable_validation()->set_method(v1::VALIDATION_METHOD_HOLDOUT);
             spec.mutable_validation()->clear_folds();
             spec.mutable_validation()->set_holdout_fraction(NumberValue(text));
           }},
          {"--seed", [&](FlagText text) {
             spec.mutable_solver()->set_seed(CountValue(text));
             spec.mutable_validation()->set_seed(CountValue(text));
           }}};
}

Flag FlagAt(const std::string& path, decltype(Flag::handler) handler) {
  const SpecOption& option = *OptionAt(path);
  return {option.flag, option.value_name, option.help, std::move(handler)};
}

}  // namespace

std::vector<FlagGroup> SpecFlags::Groups() {
  std::vector<FlagGroup> groups = {
      {SpecOptions()[0].group,
       {{"--spec", "FILE.json", "The whole spec, in protobuf's JSON form; other flags override it",
         [this](FlagText path) { ParseSpec(spec_json(path), spec); }}}}};
  const auto handlers = SpecialHandlers(*this);
  for (const SpecOption& option : SpecOptions()) {
    if (option.flag == "--missing") continue;  // the file's flags have it, for every command
    if (option.group != groups.back().title) groups.push_back({option.group});
    const auto special = handlers.find(option.flag);
    groups.back().flags.push_back(special == handlers.end() ? option.PlainFlag(spec)
                                                            : FlagAt(option.path, special->second));
  }
  return groups;
}

Flag WeightMeaningFlag(const std::function<void(v1::WeightMeaning)>& set) {
  const SpecOption& option = *OptionAt("inference.weights_are");
  return {option.flag, option.value_name, "What the weights are (default: as in training)",
          [set, &option](FlagText text) {
            set(static_cast<v1::WeightMeaning>(option.ChoiceOf(text)));
          }};
}

std::vector<Flag> DecisionFlags(const std::function<v1::Decision&()>& decision) {
  return {FlagAt("decision.threshold",
                 [=](FlagText text) { decision().set_threshold(NumberValue(text)); }),
          FlagAt("decision.costs", [=](FlagTexts lists) { SetCosts(lists, decision()); })};
}

}  // namespace linserve::files
