#include "files/flags/spec_flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "files/read/number.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

using FlagText = const std::string&;
using FlagTexts = const std::vector<std::string>&;

// The words for an enum's values after the first: LOSS_SQUARED_HINGE is squared-hinge.
std::vector<std::string> EnumWords(const google::protobuf::EnumDescriptor& type) {
  const size_t prefix = type.value(0)->name().rfind('_') + 1;
  std::vector<std::string> words;
  for (int i = 1; i < type.value_count(); ++i) {
    words.push_back(absl::StrReplaceAll(absl::AsciiStrToLower(type.value(i)->name().substr(prefix)),
                                        {{"_", "-"}}));
  }
  return words;
}

template <typename Enum>
Enum EnumValue(const std::string& word) {
  const google::protobuf::EnumDescriptor& type = *google::protobuf::GetEnumDescriptor<Enum>();
  const std::vector<std::string> words = EnumWords(type);
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) FailOnChoice(word, words);
  return static_cast<Enum>(type.value(static_cast<int>(found - words.begin()) + 1)->number());
}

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

// The spec's first map of this kind, or a new one for all columns that it can take.
v1::FeatureMap& MapOfKind(v1::Spec& spec, v1::FeatureMap::KindCase kind) {
  auto& maps = *spec.mutable_features()->mutable_maps();
  const auto known = std::ranges::find(maps, kind, &v1::FeatureMap::kind_case);
  return known == maps.end() ? *maps.Add() : *known;
}

v1::BagOfWords& WordMap(v1::Spec& spec) {
  return *MapOfKind(spec, v1::FeatureMap::kBagOfWords).mutable_bag_of_words();
}

void SetCounts(const std::string& list, google::protobuf::RepeatedField<uint32_t>& counts) {
  counts.Clear();
  for (const std::string& piece : SplitAtCommas(list)) counts.Add(CountValue(piece));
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

FlagGroup ColumnGroup(SpecFlags& flags) {
  v1::Spec& spec = flags.spec;
  return {
      "Columns (a flag that takes COL may be repeated)",
      {{"--spec", "FILE.json", "The whole spec, in protobuf's JSON form; other flags override it",
        [&](FlagText path) { ParseSpec(flags.spec_json(path), spec); }},
       {"--target", "COL", "The column to predict",
        [&](FlagTexts names) { spec.mutable_targets()->Assign(names.begin(), names.end()); }},
       {"--weight", "COL", "A column of row weights",
        [&](FlagText name) { spec.set_weight_column(name); }},
       {"--exposure", "COL", "A column that multiplies the prediction, such as years insured",
        [&](FlagText name) { spec.set_exposure_column(name); }},
       {"--offset", "COL", "A column that is added to the score",
        [&](FlagText name) { spec.set_offset_column(name); }},
       {"--drop", "COL", "A column that is not an input",
        [&](FlagTexts names) {
          spec.mutable_inputs()->mutable_drop()->Add(names.begin(), names.end());
        }},
       {"--only", "COL", "An input; all columns not named so are dropped",
        [&](FlagTexts names) {
          spec.mutable_inputs()->mutable_only()->Assign(names.begin(), names.end());
        }},
       {"--categorical", "COL", "A column of categories",
        DeclareAs(spec, v1::COLUMN_TYPE_CATEGORY)},
       {"--text", "COL", "A column of free text", DeclareAs(spec, v1::COLUMN_TYPE_TEXT)},
       {"--number", "COL", "A column of quantities", DeclareAs(spec, v1::COLUMN_TYPE_NUMBER)},
       {"--timestamp", "COL", "A column of dates or times",
        DeclareAs(spec, v1::COLUMN_TYPE_TIMESTAMP)},
       {"--time-zone", "NAME", "The zone of the times, such as Europe/Paris (default: their own)",
        [&](FlagText name) { spec.mutable_inputs()->set_time_zone(name); }},
       {"--refuse-unseen", "", "Refuse to predict for a level that training never saw",
        [&] { spec.mutable_inputs()->set_unseen_levels(v1::UNSEEN_LEVELS_REFUSE); }}}};
}

FlagGroup FeatureGroup(SpecFlags& flags) {
  v1::Spec& spec = flags.spec;
  using Map = v1::FeatureMap;
  return {"Features",
          {{"--features", "plain|auto", "auto finds curves and pairs of columns (default: plain)",
            [&](FlagText text) {
              spec.mutable_features()->set_automatic(
                  ChoiceValue<bool>(text, {{"plain", false}, {"auto", true}}));
            }},
           {"--increasing", "COL", "The score never falls as this number grows",
            [&](FlagTexts names) {
              spec.mutable_features()->mutable_increasing()->Add(names.begin(), names.end());
            }},
           {"--decreasing", "COL", "The score never rises as this number grows",
            [&](FlagTexts names) {
              spec.mutable_features()->mutable_decreasing()->Add(names.begin(), names.end());
            }},
           {"--derive", "NAME=FORMULA", "A new column: A-B, A+B, A*B, A/B or log(A)",
            Store(flags.formulas)},
           {"--poly", "DEGREE,...", "Polynomials of the numbers; validation picks from a list",
            [&](FlagText list) {
              SetCounts(list,
                        *MapOfKind(spec, Map::kPolynomial).mutable_polynomial()->mutable_degrees());
            }},
           {"--gaussian", "K,...", "K Gaussian bases a number; validation picks from a list",
            [&](FlagText list) {
              SetCounts(list,
                        *MapOfKind(spec, Map::kGaussian).mutable_gaussian()->mutable_counts());
            }},
           {"--spline", "COL", "A curve in place of a straight line",
            [&](FlagTexts names) {
              for (FlagText name : names) AddMapOf(spec, name).mutable_spline();
            }},
           {"--bins", "COL[=EDGE,...]", "A level for each range; by default ten of equal weight",
            [&](FlagTexts texts) {
              for (FlagText text : texts) AddBins(spec, text);
            }},
           {"--interact", "A:B", "A table over two columns, beside their own features",
            [&](FlagTexts pairs) {
              for (FlagText pair : pairs) AddMapOf(spec, pair).mutable_interaction();
            }},
           {"--no-intercept", "", "Fit no intercept",
            [&] { spec.mutable_features()->set_intercept(false); }},
           {"--no-standardize", "", "Penalise coefficients on the columns' own scale",
            [&] { spec.mutable_features()->set_standardize(false); }}}};
}

FlagGroup TextGroup(SpecFlags& flags) {
  v1::Spec& spec = flags.spec;
  return {
      "Text columns",
      {{"--char-ngrams", "MIN-MAX", "Runs of so many characters are terms too",
        [&](FlagText range) { SetCharNgrams(spec, range); }},
       {"--ngrams", "N", "Runs of up to N words are terms",
        [&](FlagText text) { WordMap(spec).set_ngrams(CountValue(text)); }},
       {"--stem", "LANGUAGE", "Stem words, such as with english",
        [&](FlagText language) { WordMap(spec).set_stemmer(language); }},
       {"--term-weighting", "KIND", "tf-idf (default), counts or normalized",
        [&](FlagText text) { WordMap(spec).set_weighting(EnumValue<v1::TermWeighting>(text)); }},
       {"--vectors", "FILE", "Mean word vectors, from word2vec, GloVe or fastText",
        [&](FlagText path) {
          flags.vectors_path = path;
          MapOfKind(spec, v1::FeatureMap::kWordVectors).mutable_word_vectors();
        }}}};
}

FlagGroup LossGroup(v1::Spec& spec) {
  return {"Loss and penalty",
          {{"--task", "TASK", "regression or classification (default: from the target)",
            [&](FlagText text) { spec.set_task(EnumValue<v1::Task>(text)); }},
           {"--loss", "LOSS",
            absl::StrJoin(EnumWords(*v1::Loss_descriptor()), ", ") +
                " (default: squared, or logistic for classes)",
            [&](FlagText text) { spec.mutable_loss()->set_kind(EnumValue<v1::Loss>(text)); }},
           {"--power", "P", "The tweedie loss's power, between 1 and 2 (default: 1.5)",
            [&](FlagText text) { spec.mutable_loss()->set_power(NumberValue(text)); }},
           {"--quantile", "Q", "The quantile loss's quantile (default: 0.5)",
            [&](FlagText text) { spec.mutable_loss()->set_quantile(NumberValue(text)); }},
           {"--delta", "D", "Where the huber loss turns straight (default: from the residuals)",
            [&](FlagText text) { spec.mutable_loss()->set_delta(NumberValue(text)); }},
           {"--theta", "T", "The negative-binomial loss's shape (default: by maximum likelihood)",
            [&](FlagText text) { spec.mutable_loss()->set_theta(NumberValue(text)); }},
           {"--log-target", "", "Fit the target's logarithm, and predict in its own units",
            [&] { spec.mutable_loss()->set_log_target(true); }},
           {"--lambda", "auto|X,...", "The penalty's strength; validation picks from a list",
            [&](FlagText list) {
              spec.mutable_penalty()->clear_lambdas();
              if (list == "auto") return;
              for (FlagText x : SplitAtCommas(list))
                spec.mutable_penalty()->add_lambdas(NumberValue(x));
            }},
           {"--l1-ratio", "A", "0 is ridge (default), 1 the lasso, between the elastic net",
            [&](FlagText text) { spec.mutable_penalty()->set_l1_ratio(NumberValue(text)); }}}};
}

FlagGroup ClassGroup(v1::Spec& spec) {
  FlagGroup group = {"Classes",
                     {{"--multiclass", "KIND", "softmax or one-vs-all",
                       [&](FlagText text) {
                         spec.mutable_loss()->set_multiclass(EnumValue<v1::Multiclass>(text));
                       }},
                      {"--positive", "LABEL", "The positive one of two classes (default: the last)",
                       [&](FlagText label) { spec.mutable_loss()->set_positive_class(label); }},
                      {"--class-weight", "WEIGHTS", "balanced, or LABEL=W,...",
                       [&](FlagText text) { SetClassWeights(text, *spec.mutable_loss()); }},
                      {"--calibrate", "", "Fit probabilities for a loss that has none",
                       [&] { spec.mutable_loss()->set_calibrate(true); }}}};
  for (Flag& flag : DecisionFlags([&]() -> v1::Decision& { return *spec.mutable_decision(); })) {
    group.flags.push_back(std::move(flag));
  }
  return group;
}

// A level may hold = itself, as in age=>=65, so the first one parts it from the column.
void SetReference(const std::string& text, v1::Spec& spec) {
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

FlagGroup InferenceGroup(v1::Spec& spec) {
  return {
      "Standard errors of coefficients (they need --lambda 0)",
      {{"--errors", "KIND", "auto (default), classical, or the robust hc0, hc1 or hc3",
        [&](FlagText text) {
          spec.mutable_inference()->set_errors(
              ChoiceValue<v1::StandardErrors>(text, {{"auto", v1::STANDARD_ERRORS_UNSPECIFIED},
                                                     {"classical", v1::STANDARD_ERRORS_CLASSICAL},
                                                     {"hc0", v1::STANDARD_ERRORS_HC0},
                                                     {"hc1", v1::STANDARD_ERRORS_HC1},
                                                     {"hc3", v1::STANDARD_ERRORS_HC3}}));
        }},
       {"--cluster", "COL", "Allow for dependence among rows that share a value; A,B for two ways",
        [&](FlagTexts names) {
          spec.mutable_inference()->set_cluster_column(absl::StrJoin(names, ","));
          spec.mutable_inference()->clear_second_cluster_column();
        }},
       {"--absorb", "COL", "Solve out an effect for each level; it implies --lambda 0",
        [&](FlagTexts names) {
          spec.mutable_absorb_columns()->Assign(names.begin(), names.end());
        }},
       {"--weights-are", "KIND", "sampling (default), frequency or precision",
        [&](FlagText text) {
          spec.mutable_inference()->set_weights_are(EnumValue<v1::WeightMeaning>(text));
        }},
       {"--reference", "COL=LEVEL", "The level that a category's others are compared with",
        [&](FlagTexts settings) {
          for (FlagText text : settings) SetReference(text, spec);
        }}}};
}

void SetFolds(const std::string& text, v1::ValidationSpec& validation) {
  const bool each_row = text == "loo";
  validation.set_method(each_row ? v1::VALIDATION_METHOD_LEAVE_ONE_OUT
                                 : v1::VALIDATION_METHOD_K_FOLD);
  validation.clear_holdout_fraction();
  each_row ? validation.clear_folds() : validation.set_folds(CountValue(text));
}

FlagGroup ValidationGroup(v1::Spec& spec) {
  return {"Validation",
          {{"--folds", "K|loo", "Validate on K folds, or leave one out",
            [&](FlagText text) { SetFolds(text, *spec.mutable_validation()); }},
           {"--holdout", "SHARE", "Validate on this share of the rows",
            [&](FlagText text) {
              spec.mutable_validation()->set_method(v1::VALIDATION_METHOD_HOLDOUT);
              spec.mutable_validation()->clear_folds();
              spec.mutable_validation()->set_holdout_fraction(NumberValue(text));
            }},
           {"--group-by", "COL", "Hold out rows that share a value together",
            [&](FlagText name) { spec.mutable_validation()->set_group_column(name); }},
           {"--order-by", "COL", "Validate only on rows later than those fitted",
            [&](FlagText name) { spec.mutable_validation()->set_time_column(name); }},
           {"--select", "best|one-se", "one-se takes the largest lambda within one standard error",
            [&](FlagText text) {
              spec.mutable_validation()->set_select(EnumValue<v1::Selection>(text));
            }}}};
}

FlagGroup SolverGroup(v1::Spec& spec) {
  return {"Solver",
          {{"--solver", "auto|gd|sgd", "Gradient descent or SGD in place of the fastest method",
            [&](FlagText text) {
              spec.mutable_solver()->set_kind(
                  ChoiceValue<v1::Solver>(text, {{"auto", v1::SOLVER_UNSPECIFIED},
                                                 {"gd", v1::SOLVER_GRADIENT_DESCENT},
                                                 {"sgd", v1::SOLVER_SGD}}));
            }},
           {"--tolerance", "T", "The relative distance to the optimum to stop at (default: 1e-8)",
            [&](FlagText text) { spec.mutable_solver()->set_tolerance(NumberValue(text)); }},
           {"--max-iterations", "N", "The most iterations, or epochs",
            [&](FlagText text) { spec.mutable_solver()->set_max_iterations(CountValue(text)); }},
           {"--learning-rate", "R", "The step of gd, or the first step of sgd",
            [&](FlagText text) { spec.mutable_solver()->set_learning_rate(NumberValue(text)); }},
           {"--batch-size", "N", "The rows in each step of sgd",
            [&](FlagText text) { spec.mutable_solver()->set_batch_size(CountValue(text)); }},
           {"--seed", "N", "Seeds the folds and the order of rows", [&](FlagText text) {
              spec.mutable_solver()->set_seed(CountValue(text));
              spec.mutable_validation()->set_seed(CountValue(text));
            }}}};
}

}  // namespace

std::vector<FlagGroup> SpecFlags::Groups() {
  return {ColumnGroup(*this), FeatureGroup(*this),   TextGroup(*this),     LossGroup(spec),
          ClassGroup(spec),   ValidationGroup(spec), InferenceGroup(spec), SolverGroup(spec)};
}

Flag WeightMeaningFlag(const std::function<void(v1::WeightMeaning)>& set) {
  return {"--weights-are", "KIND", "sampling, frequency or precision (default: as in training)",
          [=](FlagText text) { set(EnumValue<v1::WeightMeaning>(text)); }};
}

std::vector<Flag> DecisionFlags(const std::function<v1::Decision&()>& decision) {
  return {{"--threshold", "P", "Predict the positive class from this probability up",
           [=](FlagText text) { decision().set_threshold(NumberValue(text)); }},
          {"--cost", "ACTUAL:PREDICTED=C,...",
           "Predict at least expected cost; other mistakes cost 1", [=](FlagTexts lists) {
             decision().clear_costs();
             for (FlagText list : lists) AddCosts(list, decision());
           }}};
}

}  // namespace linserve::files
