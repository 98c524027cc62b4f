#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>

#include "core/data/binding.h"
#include "core/features/feature_state.h"
#include "core/prepare/training_data.h"
#include "tests/core/sample_columns.h"

namespace linserve::samples {
namespace {

constexpr int64_t kHour = 3'600'000'000;

// Adds a block's values to rows x `stride` numbers.
struct BlockWriter {
  size_t rows;
  size_t stride;
  double* out;

  void operator()(const DenseBlock& block) const {
    for (size_t i = 0; i < rows * block.width; ++i) {
      out[block.row_major ? i / block.width * stride + i % block.width
                          : i % rows * stride + i / rows] = block.doubles[i];
    }
  }
  void operator()(const CategoricalBlock& block) const {
    for (size_t row = 0; row < rows; ++row) {
      if (block.codes[row] >= 0) out[row * stride + block.codes[row]] = 1;
    }
  }
  void operator()(const SparseBlock& block) const {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t i = block.row_starts[row]; i < block.row_starts[row + 1]; ++i) {
        out[row * stride + block.indices[i]] = block.values[i];
      }
    }
  }
};

// Features fitted to some columns. One named "w" holds the weights.
class FittedMaps {
 public:
  explicit FittedMaps(Columns columns, const FeatureSpec& features = {},
                      const InputSpec& inputs = {}) {
    Spec spec = SpecFor(Task::kRegression);
    spec.features = features;
    spec.inputs = inputs;
    if (columns.back().name == "w") spec.weight_column = "w";
    columns.push_back(Num("y", Values(TableOf(columns).rows())));
    data = Must(ReadTrainingData(TableOf(columns), spec, {}));
    set = Must(FitFeatures(data.spec.features, data.schema, data.inputs, data.weights(), {}));
    EXPECT_TRUE(FeatureSet::Checked(set.state(), data.schema).ok());
  }

  absl::StatusOr<std::vector<FeatureBlock>> Build(Columns columns, bool precise = false) {
    warnings.clear();
    return set.Build(Must(BindInputs(TableOf(std::move(columns)), data.schema, {})), {precise},
                     &warnings);
  }

  // rows x features.
  Values Of(const Columns& columns) {
    const size_t rows = TableOf(columns).rows();
    Values values(rows * set.width());
    BlockWriter writer{rows, set.width(), values.data()};
    for (const FeatureBlock& block : Must(Build(columns))) {
      std::visit(writer, block);
      writer.out += std::visit([](const auto& kind) { return kind.width; }, block);
    }
    return values;
  }

  TrainingData data;
  FeatureSet set;
  Warnings warnings;
};

Words TermsOf(const std::string& text, uint32_t ngrams = 1, const std::string& stemmer = "") {
  Words terms;
  Tokenizer({ngrams, stemmer}).ForEachTerm(text, [&](auto term) { terms.emplace_back(term); });
  return terms;
}

Column Hours(size_t rows, int64_t step) {
  return Ints("t", Tabulate(rows, [&](int i) { return i * step * kHour; }),
              Integers::Kind::kTimestamp);
}

TEST(NumberFeatures, TakeTheWeightedMeanAndAnIndicatorWhereTrainingHadGaps) {
  FittedMaps maps({Num("a", {1, 4, kGap, 100}), Num("b", {1, 2, 4, kGap}), Num("w", {2, 1, 1, 0})});
  EXPECT_EQ(maps.set.Names(), (Words{"a", "a=(missing)", "b"}));
  EXPECT_THAT(maps.Of({Num("b", {5, kGap}), Num("a", {kGap, 7})}), Near({2, 1, 5, 7, 0, 2}));
  ASSERT_EQ(maps.warnings.size(), 1U);
  EXPECT_THAT(Said(maps.warnings, WarningReason::kMissingValue), Mentions({"'b'", "row 2"}));
}

TEST(NumberFeatures, HaveMeansThatNeitherOverflowNorLeaveAConstant) {
  FittedMaps maps({Num("big", {1.5e308, 1.7e308, 1.6e308, 1.6e308}),
                   Num("flat", {.1, .1, .1, kGap}), Num("w", {0.1, 0.1, 0.7, 1e300})});
  const Values filled = maps.Of({Num("big", {kGap}), Num("flat", {kGap})});
  EXPECT_DOUBLE_EQ(filled[0], 1.6e308);
  EXPECT_EQ(filled[1], 0.1);
}

TEST(NumberFeatures, ShareTheTablesMemoryWhenComplete) {
  const Columns columns = {Num("x", {1, 2}), Dense("v", 1, {1, 2}), Sparse("s", 1, {1, 2})};
  const FittedMaps maps(columns);
  const auto blocks = Must(maps.set.Build(maps.data.inputs, {}, nullptr));
  EXPECT_EQ(std::get<DenseBlock>(blocks[0]).doubles.data(),
            std::get<Numbers>(columns[0].cells).values.data());
  EXPECT_EQ(std::get<DenseBlock>(blocks[1]).doubles.data(),
            std::get<DenseVectors>(columns[1].cells).doubles.data());
  EXPECT_EQ(std::get<SparseBlock>(blocks[2]).values.data(),
            std::get<SparseVectors>(columns[2].cells).values.data());
  EXPECT_EQ(maps.set.BuildBytes(maps.data.inputs, {}), 0U);
}

TEST(OneHotFeatures, SortLevelsKeepMissingApartAndReportUnseenOnes) {
  FittedMaps maps({Str("s", {"b", "a", "<gap>", "z"}), Num("w", {1, 1, 1, 0})});
  EXPECT_EQ(maps.set.Names(), (Words{"s=a", "s=b", "s=(missing)"}));
  EXPECT_EQ(maps.Of({Str("s", {"b", "z", "<gap>"})}), (Values{0, 1, 0, 0, 0, 0, 0, 0, 1}));
  EXPECT_THAT(Said(maps.warnings, WarningReason::kUnseenLevel),
              Mentions({"'s'", "level", "'z'", "row 2"}));
  const FittedMaps numeric({Num("n", {10, 9})}, {}, {.columns = {{"n", ColumnType::kCategory}}});
  EXPECT_EQ(numeric.set.Names(), (Words{"n=9", "n=10"}));
}

TEST(PolynomialFeatures, AreAllMonomialsOfTheRawValues) {
  FittedMaps maps({Num("x", {1, 2}), Num("z", {1, 2})}, {.maps = {{{}, PolynomialSpec{{3}}}}});
  EXPECT_EQ(maps.set.Names(),
            (Words{"x", "z", "x^2", "x*z", "z^2", "x^3", "x^2*z", "x*z^2", "z^3"}));
  EXPECT_EQ(maps.Of({Num("x", {2}), Num("z", {3})}), (Values{2, 3, 4, 6, 9, 8, 12, 18, 27}));
  const std::vector<SourceRun> runs = maps.set.SourceRuns();
  EXPECT_EQ(std::ranges::upper_bound(runs, size_t{3}, {}, &SourceRun::end)->columns,
            (std::vector<size_t>{0, 1}));
  EXPECT_THAT(ErrorOf(maps.Build({Num("x", {1, 1}), Num("z", {1, 1e120})})),
              Mentions({"'z^3'", "row 2"}));
}

TEST(PolynomialFeatures, KeepWhatRoundingTook) {
  FittedMaps maps({Num("x", {1, 2})}, {.maps = {{{}, PolynomialSpec{{3}}}}});
  const auto block = std::get<DenseBlock>(Must(maps.Build({Num("x", {1 + 0x1p-30})}, true))[0]);
  EXPECT_EQ(block.doubles[2], 1 + 3 * 0x1p-30);
  EXPECT_EQ(block.low[2], 3 * 0x1p-60 + 0x1p-90);
}

TEST(PolynomialFeatures, AreCountedBeforeTheyAreMade) {
  const FittedMaps maps(Tabulate(100,
                                 [](int i) {
                                   return Num(fmt::format("x{}", i), {1, 2});
                                 }),
                        {.maps = {{{}, PolynomialSpec{{1}}}}});
  FeatureSpec spec = maps.data.spec.features;
  spec.maps[0].kind = PolynomialSpec{{8}};
  const auto refused =
      FitFeatures(spec, maps.data.schema, maps.data.inputs, maps.data.weights(), {});
  EXPECT_EQ(refused.status().code(), absl::StatusCode::kResourceExhausted);
  EXPECT_THAT(ErrorOf(refused), Mentions({"352025629370 features"}));  // (108 choose 8) - 1
}

TEST(FitFeatures, AsksForMemoryBeforeItMakesAnExpansion) {
  const FittedMaps maps({Num("x", {1, 2})});
  const auto refuse = [](size_t features, double bytes) {
    return ResourceExhausted("{} features, {} bytes", features, bytes);
  };
  const auto error = [&](const FeatureMapSpec& map) {
    return ErrorOf(FitFeatures({.maps = {map}}, maps.data.schema, maps.data.inputs,
                               maps.data.weights(), {}, refuse));
  };
  EXPECT_EQ(error({{"x"}, GaussianSpec{{40'000'000}}}), "40000000 features, 3200000000 bytes");
  EXPECT_EQ(error({{"x"}, PolynomialSpec{{10}}}), "10 features, 800 bytes");
}

TEST(FitFeatures, LooksForCancellationWithinOneColumnOfText) {
  const Words texts = Tabulate(5000, [](int row) { return fmt::format("a few words {}", row); });
  const FittedMaps maps({Str("note", texts)});
  ASSERT_EQ(maps.data.schema[0].type, ColumnType::kText);
  std::atomic<int> polls = 0;
  const Watch watch([&] { return ++polls > 3; });
  const TrainingData& data = maps.data;
  EXPECT_EQ(ErrorOf(FitFeatures(data.spec.features, data.schema, data.inputs, data.weights(), {},
                                {}, &watch)),
            "training was cancelled");
  polls = 0;
  EXPECT_EQ(ErrorOf(maps.set.Build(data.inputs, {}, nullptr, UnseenLevels::kWarn, &watch)),
            "training was cancelled");
}

TEST(GaussianFeatures, SpreadOverTheRangeOrSitWhereTold) {
  FittedMaps even({Num("x", {0, 6, 99}), Num("w", {1, 1, 0})}, {.maps = {{{}, GaussianSpec{{3}}}}});
  EXPECT_EQ(even.set.Names()[1], "gaussian(x=3 width=2)");
  EXPECT_THAT(even.Of({Num("x", {2})}), Near({std::exp(-1), std::exp(-0.25), std::exp(-4)}));
  FittedMaps given({Num("x", {0, 1}), Num("z", {0, 1})},
                   {.maps = {{{}, GaussianSpec{{}, {{{1, 1}, 10}}}}}});
  EXPECT_THAT(given.Of({Num("x", {4, 1e300}), Num("z", {5, 0})}), Near({std::exp(-0.25), 0}));
}

TEST(Tokenizer, FoldsUnicodeAndKeepsMarksAndSingleLetters) {
  EXPECT_EQ(TermsOf("Vitamin C, 2x_a!"), (Words{"vitamin", "c", "2x_a"}));
  EXPECT_EQ(TermsOf("STRAßE Cafe\u0301 \uFB01n"), (Words{"strasse", "caf\u00E9", "fin"}));
  EXPECT_EQ(TermsOf("किताब—कातिब"), (Words{"किताब", "कातिब"}));
  EXPECT_EQ(TermsOf("好书ok"), (Words{"好", "书", "ok"}));
  EXPECT_EQ(TermsOf("cats running home", 2, "english"),
            (Words{"cat", "run", "cat run", "home", "run home"}));
  EXPECT_EQ(TermsOf("... \xFF"), Words{});
}

// From scikit-learn 1.9's TfidfVectorizer.
TEST(BagOfWords, MatchesScikitLearnsTfIdf) {
  const Column texts = Str("t", {"red red fox", "red hen", "blue hen"});
  FittedMaps maps({texts});
  EXPECT_EQ(maps.set.Names(), (Words{"t:blue", "t:fox", "t:hen", "t:red"}));
  EXPECT_THAT(maps.Of({texts}), Near({0, 0.549351231026303, 0, 0.835591541944918,  //
                                      0, 0, 0.707106781186548, 0.707106781186548,  //
                                      0.795960541568165, 0, 0.605348508106292, 0}));
}

TEST(BagOfWords, CountsOrSharesKnownTerms) {
  const auto values = [](TermWeighting weighting) {
    return FittedMaps({Str("t", {"a", "b"})}, {.maps = {{{"t"}, BagOfWordsSpec{weighting}}}})
        .Of({Str("t", {"b a B new b", "new", "<gap>"})});
  };
  EXPECT_EQ(values(TermWeighting::kCounts), (Values{1, 3, 0, 0, 0, 0}));
  EXPECT_EQ(values(TermWeighting::kNormalized), (Values{0.25, 0.75, 0, 0, 0, 0}));
}

TEST(BagOfWords, TreatsAWeightAsRepeatedRows) {
  const InputSpec text = {.columns = {{"t", ColumnType::kText}}};
  FittedMaps weighted({Str("t", {"a b", "b c", "d"}), Num("w", {2, 1, 0})}, {}, text);
  FittedMaps repeated({Str("t", {"a b", "b c", "a b"})}, {}, text);
  const Column probes = Str("t", Words(3000, "a b c d"));  // enough for several parallel runs
  EXPECT_EQ(weighted.Of({probes}), repeated.Of({probes}));
}

TEST(WordVectorFeatures, AverageTheKnownWords) {
  const auto vectors = std::make_shared<WordVectors>(
      WordVectors{2, {"Paris", "cat", "paris"}, {1, 2, 4, 8, 100, 100}});
  FittedMaps maps({Str("t", {"x", "y"})},
                  {.maps = {{{"t"}, MeanWordVectorSpec{}}}, .word_vectors = vectors});
  EXPECT_EQ(maps.Of({Str("t", {"paris cat, CAT dog", "dog"})}), (Values{3, 6, 0, 0}));
}

TEST(TimestampFeatures, HaveOnlyTheCyclesThatTheRowsSpanAndResolve) {
  const auto cycles = [](const Column& times) {
    Words found = FittedMaps({times}).set.Names();
    std::erase_if(found, [](const std::string& name) { return !name.ends_with("sin1"); });
    return found;
  };
  EXPECT_EQ(cycles(Hours(10, 1)), Words{});
  EXPECT_EQ(cycles(Hours(72, 1)), Words{"t:day_sin1"});
  EXPECT_EQ(cycles(Hours(365, 24)), (Words{"t:week_sin1", "t:year_sin1"}));
  EXPECT_EQ(cycles(Hours(100, 24 * 7)), Words{"t:year_sin1"});
  // Three phases a day allow one harmonic. The probe is 18:00 on the last day of 1969.
  FittedMaps maps({Hours(9, 8)});
  EXPECT_THAT(maps.Of({Str("t", {"1969-12-31T18:00:00Z", "<gap>"})}),
              Near({-0.25, -1, 0, 32.0 / 24, 0, 0}));
}

TEST(VectorFeatures, TakeEitherFormAtPrediction) {
  FittedMaps dense({Dense("v", 2, {1, 2, 3, 6})});
  EXPECT_EQ(dense.Of({Sparse("v", 1, {5})}), (Values{5, 0}));
  EXPECT_EQ(dense.Of({Dense("v", 2, {kGap, 7})}), (Values{2, 7}));
  EXPECT_EQ(dense.Of({Num("v", {kGap})}), (Values{2, 4}));
  EXPECT_THAT(ErrorOf(dense.Build({Sparse("v", 3, {0, 0, 1})})), Mentions({"index 2", "width"}));
  FittedMaps sparse({Sparse("v", 2, {1, 0, 0, 6})});
  EXPECT_EQ(sparse.Of({Dense("v", 2, {kGap, 7})}), (Values{0, 7}));
  EXPECT_EQ(sparse.Of({Sparse("v", 3, {4, 0, 1})}), (Values{4, 0}));
  EXPECT_THAT(Said(sparse.warnings, WarningReason::kUnseenLevel), Mentions({"index 2"}));
}

TEST(DerivedColumns, ChainAndHideDroppedOperands) {
  const auto time = [](const std::string& name, int64_t hours) {
    return Ints(name, {hours * kHour}, Integers::Kind::kTimestamp);
  };
  FittedMaps maps({time("start", 0), time("end", 1), Num("n", {1})},
                  {.derived = {{"took", Operation::kDifference, "end", "start"},
                               {"each", Operation::kRatio, "took", "n"},
                               {"log", Operation::kLog, "each"}}},
                  {.drop = {"start", "end"}});
  EXPECT_EQ(maps.set.Names(), (Words{"n", "took", "each", "log"}));
  const std::vector<SourceRun> runs = maps.set.SourceRuns();
  EXPECT_EQ(std::ranges::upper_bound(runs, size_t{3}, {}, &SourceRun::end)->columns,
            (std::vector<size_t>{0, 1, 2}));
  EXPECT_THAT(maps.Of({time("start", 5), time("end", 7), Num("n", {100})}),
              Near({100, 7200, 72, std::log(72)}));
  EXPECT_THAT(ErrorOf(maps.Build({time("start", 5), time("end", 7), Num("n", {0})})),
              Mentions({"'each', row 1", "divisor"}));
  EXPECT_THAT(ErrorOf(maps.Build({time("start", 5), time("end", 5), Num("n", {1})})),
              Mentions({"'log', row 1", "0 has no logarithm"}));
}

TEST(FeatureSet, CheckRefusesDamagedState) {
  const FittedMaps maps({Num("x", {1, 2}), Str("s", {"a b", "c d"}), Hours(2, 1)},
                        {.maps = {{{"x"}, PolynomialSpec{{2}}}}});
  const std::vector<std::function<void(FeatureState&)>> damages = {
      [](auto& s) { s.columns.pop_back(); },
      [](auto& s) { s.complete.push_back(3); },
      [](auto& s) { s.maps.push_back(NumberMap{1}); },
      [](auto& s) { s.maps.push_back(MissingMap{3}); },
      [](auto& s) {
        s.maps.push_back(DenseVectorMap{0, {1}});
      },
      [](auto& s) { s.maps.push_back(WordVectorMap{1}); },
      [](auto& s) {
        s.maps.push_back(GaussianMap{{0}, {0}, {{{}, 1}}});
      },
      [](auto& s) {
        s.maps.push_back(TimestampMap{2, {{0, 1}}, {0, 0, 0}});
      },
      [](auto& s) { std::get<PolynomialMap>(s.maps[0]).terms[1].parent = 1; },
      [](auto& s) { std::get<PolynomialMap>(s.maps[0]).terms[1].factor = 1; },
      [](auto& s) { std::get<BagOfWordsMap>(s.maps[1]).idfs.pop_back(); },
      [](auto& s) { std::get<BagOfWordsMap>(s.maps[1]).rules.stemmer = "elvish"; },
      [](auto& s) {
        s.columns.push_back("itself");
        s.derivations.push_back({Operation::kLog, 3, 3});
      }};
  for (size_t i = 0; i < damages.size(); ++i) {
    FeatureState state = maps.set.state();
    damages[i](state);
    EXPECT_FALSE(FeatureSet::Checked(state, maps.data.schema).ok()) << "damage " << i;
  }
}

}  // namespace
}  // namespace linserve::samples
