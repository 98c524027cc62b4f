#include <algorithm>
#include <cmath>
#include <random>
#include <span>

#include "core/features/axis.h"
#include "core/features/quantile_sketch.h"
#include "core/model/predict.h"
#include "core/train/train.h"
#include "tests/core/sample_columns.h"

namespace linserve::samples {
namespace {

using testing::ElementsAre;

Spec SpecWithMap(FeatureMapSpec map) {
  Spec spec = SpecFor(Task::kRegression, 0);
  spec.features.maps = {std::move(map)};
  return spec;
}

Values ValuesAt(const Model& model, Columns columns) {
  return Must(Predict(model, TableOf(std::move(columns)))).values;
}

TEST(QuantileSketch, MergedPartsEqualTheWholeHoweverTheRowsAreSplit) {
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> draw(0, 3);
  const Values values = Tabulate(50'000, [&](int i) { return draw(random) * (i % 3 - 1); });
  const Values ones(values.size(), 1);
  const QuantileSketch whole = QuantileSketch::Of(values, ones);
  for (const size_t part : {100, 3125, 25'000}) {
    QuantileSketch merged;
    for (size_t end = values.size(); end > 0; end -= part) {
      merged.Merge(QuantileSketch::Of(std::span(values).subspan(end - part, part),
                                      std::span(ones).first(part)));
    }
    EXPECT_TRUE(merged.IsSound());
    EXPECT_EQ(merged.values, whole.values);
    EXPECT_EQ(merged.weights, whole.weights);
    EXPECT_EQ(merged.most, std::ranges::max(values));
  }
}

TEST(QuantileSketch, EdgesLieAtTheQuantilesEvenFarFromZero) {
  const Values values = Tabulate(100'000, [](int i) { return 1e12 + i * 7919 % 100'000; });
  const QuantileSketch sketch = QuantileSketch::Of(values, Values(values.size(), 1));
  EXPECT_THAT(sketch.Edges(4), Near({1e12 + 25'000, 1e12 + 50'000, 1e12 + 75'000}, 100));
}

TEST(QuantileSketch, AValueThatMostRowsShareTakesOneKnot) {
  const Values values = Tabulate(1000, [](int i) { return std::max(0.0, i - 899.0); });
  const Values knots = QuantileSketch::Of(values, Values(1000, 1)).Knots(6);
  ASSERT_EQ(knots.size(), 6);
  EXPECT_EQ(knots.front(), 0);
  EXPECT_EQ(knots.back(), 100);
}

TEST(Tables, ASplineIsStraightBetweenKnotsAndFlatBeyondThem) {
  const Model model = Trained({Num("x", {0, 1, 3, kGap}), Num("y", {5, 7, 1, 9})},
                              SpecWithMap({{"x"}, SplineSpec()}));
  EXPECT_THAT(model.features.Names(), ElementsAre("x=0", "x=1", "x=3", "x=(missing)"));
  EXPECT_THAT(ValuesAt(model, {Num("x", {-1e300, 0.5, 2.5, 1e300, kGap})}),
              Near({5, 6, 2.5, 1, 9}, 1e-9));
}

TEST(Tables, EveryCellFindsItsBinAmongAnyNumberOfEdges) {
  Values cells = Tabulate(700, [](int i) { return i * 37 % 45 / 2.0 - 1; });
  cells[300] = kGap;
  for (size_t edges = 0; edges <= 20; ++edges) {
    const Axis axis{.kind = AxisKind::kBins,
                    .points = Tabulate(edges, [](int i) { return 1.0 * i; }),
                    .fill = 3};
    std::vector<AxisPosition> positions(cells.size() - 5);
    axis.Locate(Num("x", cells).cells, 5, positions);
    for (size_t i = 0; i < positions.size(); ++i) {
      const double value = std::isnan(cells[i + 5]) ? axis.fill : cells[i + 5];
      const auto below = std::ranges::count_if(axis.points, [&](double e) { return e <= value; });
      ASSERT_EQ(positions[i].slot, below) << edges << " " << value;
      ASSERT_EQ(positions[i].share, 0);
    }
  }
}

TEST(Tables, ABinBeginsAtItsEdge) {
  const Model model = Trained({Num("x", {0, 1, 2, 3, 5}), Num("y", {1, 3, 10, 20, 7})},
                              SpecWithMap({{"x"}, BinsSpec{.edges = {2, 5}}}));
  EXPECT_THAT(model.features.Names(), ElementsAre("x=[-inf,2)", "x=[2,5)", "x=[5,inf)"));
  EXPECT_THAT(ValuesAt(model, {Num("x", {1.99, 2, 4.99, 5})}), Near({2, 15, 15, 7}, 1e-9));
}

TEST(Tables, AnInteractionGivesEachLevelItsOwnSlope) {
  const Values x = Tabulate(40, [](int i) { return static_cast<double>(i); });
  const Words level = Tabulate(40, [](int i) { return std::string(i % 2 == 0 ? "a" : "b"); });
  const Values y = Tabulate(40, [](int i) { return i % 2 == 0 ? 2.0 * i : -3.0 * i; });
  const Model model = Trained({Num("x", x), Str("g", level), Num("y", y)},
                              SpecWithMap({{"x", "g"}, InteractionSpec()}));
  EXPECT_THAT(ValuesAt(model, {Num("x", {7.5, 7.5}), Str("g", {"a", "b"})}),
              Near({15, -22.5}, 1e-8));
}

TEST(Tables, ASpecThatMakesNoTableIsRefusedWithItsCause) {
  const auto error = [](const FeatureMapSpec& map) {
    return ErrorOf(Train(TableOf({Num("x", {0, 1}), Num("y", {1, 3})}), SpecWithMap(map), {}));
  };
  EXPECT_THAT(error({{"x"}, BinsSpec{.edges = {2, 2}}}), Mentions({"edges", "above the last"}));
  EXPECT_THAT(error({{"x"}, SplineSpec{{1}}}), Mentions({"knots", "from 2"}));
  EXPECT_THAT(error({{"x"}, InteractionSpec()}), Mentions({"from 2 to 8 columns"}));
}

TEST(CharNgrams, AreWholeCharactersOfThePaddedTextBesideTheWords) {
  const Model model = Trained({Str("t", {"Éa", "b"}), Num("y", {1, 3})},
                              SpecWithMap({{"t"}, CharNgramsSpec{2, 2}}));
  EXPECT_THAT(model.features.Names(),
              ElementsAre("t:b", "t:éa", "t:[ b]", "t:[ é]", "t:[a ]", "t:[b ]", "t:[éa]"));
}

TEST(CharNgrams, CrossWordsAndKeepPunctuationButNotTheKindOfWhiteSpace) {
  const auto terms = [](std::string_view text, uint32_t shortest, uint32_t longest) {
    std::vector<std::string> found;
    Tokenizer({.shortest_chars = shortest, .longest_chars = longest})
        .ForEachTerm(text, [&](std::string_view term) { found.emplace_back(term); });
    return found;
  };
  EXPECT_THAT(terms("a b!", 3, 3), ElementsAre(" a ", "a b", " b!", "b! "));
  EXPECT_EQ(terms("\t A \r\n\u00A0b!  ", 1, 4), terms("a b!", 1, 4));
  EXPECT_THAT(terms("中文", 2, 2), ElementsAre(" 中", "中文", "文 "));
  EXPECT_THAT(terms(" \n", 1, 2), ElementsAre());
}

TEST(Inputs, OnlyDropsTheOtherColumns) {
  Spec spec = SpecFor(Task::kRegression);
  spec.inputs.only = {"b"};
  const Model model = Trained({Num("a", {0, 1}), Num("b", {4, 1}), Num("y", {1, 3})}, spec);
  EXPECT_THAT(model.features.Names(), ElementsAre("b"));
  EXPECT_THAT(model.spec.inputs.drop, ElementsAre("a"));
}

}  // namespace
}  // namespace linserve::samples
