#include "core/features/bag_of_words.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <absl/container/flat_hash_map.h>

#include "core/data/spelling.h"
#include "core/features/map_fitter.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

constexpr size_t kRowsInRun = 1024;

struct TermTally {
  double weight = 0;  // of the rows that hold the term
  size_t last_row = static_cast<size_t>(-1);
};

// The entries of a run of rows.
struct TermRows {
  std::vector<uint64_t> ends;
  std::vector<uint32_t> indices;
  std::vector<double> values;
};

void WeighTerms(const BagOfWordsMap& map, std::span<const uint32_t> terms,
                std::span<double> counts) {
  if (map.weighting == TermWeighting::kCounts) return;
  double total = 0;
  if (map.weighting == TermWeighting::kNormalized) {
    total = std::accumulate(counts.begin(), counts.end(), 0.0);
  } else {
    for (size_t i = 0; i < counts.size(); ++i) counts[i] *= map.idfs[terms[i]];
    total = std::sqrt(std::inner_product(counts.begin(), counts.end(), counts.begin(), 0.0));
  }
  for (double& count : counts) count /= total;
}

TermRows CountTerms(const BagOfWordsMap& map, const Strings& cells, size_t begin, size_t end) {
  Tokenizer tokenizer(map.rules);
  TermRows rows;
  std::vector<uint32_t> found;
  for (size_t row = begin; row < end; ++row) {
    found.clear();
    if (cells.codes[row] >= 0) {
      tokenizer.ForEachTerm(cells.dictionary[cells.codes[row]], [&](std::string_view term) {
        if (const int32_t index = map.terms.Find(term); index >= 0) found.push_back(index);
      });
    }
    std::ranges::sort(found);
    const size_t first = rows.indices.size();
    for (size_t i = 0; i < found.size(); ++i) {
      if (i == 0 || found[i] != found[i - 1]) {
        rows.indices.push_back(found[i]);
        rows.values.push_back(0);
      }
      rows.values.back() += 1;
    }
    WeighTerms(map, std::span(rows.indices).subspan(first), std::span(rows.values).subspan(first));
    rows.ends.push_back(rows.indices.size());
  }
  return rows;
}

SparseBlock JoinTermRows(std::vector<TermRows> runs, size_t width) {
  size_t entries = 0;
  for (const TermRows& run : runs) entries += run.indices.size();
  TermRows all{.ends = {0}};
  all.indices.reserve(entries);
  all.values.reserve(entries);
  for (TermRows& run : runs) {
    for (const uint64_t end : run.ends) all.ends.push_back(all.indices.size() + end);
    all.indices.insert(all.indices.end(), run.indices.begin(), run.indices.end());
    all.values.insert(all.values.end(), run.values.begin(), run.values.end());
    run = {};
  }
  return {width, std::move(all.ends), std::move(all.indices), std::move(all.values)};
}

void WarnOfUnknownText(const MapInputs& inputs, size_t column, const SparseBlock& block) {
  const auto& cells = std::get<Strings>(inputs.column(column).cells);
  for (size_t row = 0; row < inputs.rows(); ++row) {
    const int32_t code = cells.codes[row];
    const bool known = block.row_starts[row + 1] > block.row_starts[row];
    if (known || code < 0 || IsBlank(cells.dictionary[code])) continue;
    inputs.warnings->push_back(
        {.reason = WarningReason::kNoKnownWord,
         .message = fmt::format("column {} has a text with no word that training saw (first in row "
                                "{}); such words add nothing to the score",
                                Quoted(inputs.names[column]), inputs.RowNumber(row)),
         .columns = {inputs.names[column]},
         .row = inputs.RowNumber(row)});
    return;
  }
}

// Fits a bag to each column, from the tally that `rules` asked for.
absl::Status PlaceBags(const TermRules& rules, TermWeighting weighting,
                       const std::vector<size_t>& columns, MapFitter& fitter) {
  for (const size_t column : columns) {
    BagOfWordsMap map{.column = column, .rules = rules};
    if (weighting != TermWeighting::kUnspecified) map.weighting = weighting;
    std::vector<std::string> names;
    for (const auto& [term, weight] : fitter.NextTally(column)) {
      names.push_back(term);
      if (map.weighting != TermWeighting::kTfIdf) continue;
      map.idfs.push_back(std::log((1 + fitter.total_weight()) / (1 + weight)) + 1);
    }
    map.terms = Vocabulary(std::move(names));
    RETURN_IF_ERROR(fitter.Place(column, std::move(map)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Tally> TallyTerms(const Column& texts, const TermRules& rules,
                                 std::span<const double> weights, size_t most_terms,
                                 const Watch* watch, MemoryClaim& memory) {
  constexpr double kBytesInTerm = 200;  // a table that is doubling has 3.4 slots of 49 bytes
  const double claimed = memory.bytes();
  double bytes = 0;
  const auto& cells = std::get<Strings>(texts.cells);
  Tokenizer tokenizer(rules);
  absl::flat_hash_map<std::string, TermTally> tallies;
  for (size_t row = 0; row < weights.size(); ++row) {
    if (row % 16 == 0) RETURN_IF_ERROR(StillWanted(watch));
    if (weights[row] == 0 || cells.codes[row] < 0) continue;
    tokenizer.ForEachTerm(cells.dictionary[cells.codes[row]], [&](std::string_view term) {
      TermTally& tally = tallies[absl::string_view(term.data(), term.size())];
      if (tally.weight == 0) bytes += kBytesInTerm + 2.0 * term.size();
      if (tally.last_row != row) tally = {tally.weight + weights[row], row};
    });
    if (claimed + bytes > memory.bytes()) RETURN_IF_ERROR(memory.Resize(claimed + 1.1 * bytes));
    if (tallies.size() > most_terms) {
      return Refusal(FaultReason::kTooManyFeatures,
                     "column {} gives at least {} features, which is over the limit",
                     Quoted(texts.name), tallies.size())
          .In(texts.name)
          .Try("use shorter n-grams");
    }
  }
  Tally terms;
  terms.reserve(tallies.size());
  for (const auto& entry : tallies) terms.emplace_back(entry.first, entry.second.weight);
  std::sort(terms.begin(), terms.end());
  return terms;
}

FeatureLabel BagOfWordsMap::Label(size_t j, ColumnNames names) const {
  const std::string& term = terms.entries()[j];
  return {names[column] + ":" + (rules.longest_chars > 0 ? "[" + term + "]" : term), {column}};
}

bool BagOfWordsMap::Suits(const Schema& columns) const {
  // ln((1 + S) / (1 + df)) + 1 lies in this range for any finite weights.
  const auto is_idf = [](double idf) { return idf >= 0.5 && idf <= 1000; };
  return HasType(columns, column, ColumnType::kText) && tokenizer_version == kTokenizerVersion &&
         BagOfWordsSpec{weighting, rules.ngrams, rules.stemmer}.Check().ok() &&
         (rules.longest_chars == 0 ||
          CharNgramsSpec{rules.shortest_chars, rules.longest_chars}.Check().ok()) &&
         weighting >= TermWeighting::kCounts && weighting <= TermWeighting::kTfIdf && width() > 0 &&
         idfs.size() == (weighting == TermWeighting::kTfIdf ? width() : 0) &&
         std::ranges::all_of(idfs, is_idf);
}

size_t BagOfWordsMap::Bytes(const MapInputs& inputs) const {
  constexpr size_t kBytesInShortWord = 3;
  const auto& cells = std::get<Strings>(inputs.column(column).cells);
  size_t entries = 0;
  for (const int32_t code : cells.codes) {
    if (code < 0) continue;
    const size_t bytes = cells.dictionary[code].size();
    entries +=
        std::min(width(), rules.longest_chars > 0
                              ? (bytes + 2) * (rules.longest_chars - rules.shortest_chars + 1)
                              : (bytes / kBytesInShortWord + 1) * rules.ngrams);
  }
  return entries * (sizeof(uint32_t) + sizeof(double)) + inputs.rows() * sizeof(uint64_t);
}

absl::Status BagOfWordsMap::Build(const MapInputs& inputs,
                                  std::vector<FeatureBlock>& blocks) const {
  const auto& cells = std::get<Strings>(inputs.column(column).cells);
  std::vector<TermRows> runs((inputs.rows() + kRowsInRun - 1) / kRowsInRun);
  ParallelFor(runs.size(), [&](size_t run) {
    if (!inputs.Alive().ok()) return;
    const size_t begin = run * kRowsInRun;
    runs[run] = CountTerms(*this, cells, begin, std::min(begin + kRowsInRun, inputs.rows()));
  });
  RETURN_IF_ERROR(inputs.Alive());
  SparseBlock block = JoinTermRows(std::move(runs), width());
  if (inputs.warnings != nullptr && rules.longest_chars == 0)
    WarnOfUnknownText(inputs, column, block);
  blocks.emplace_back(std::move(block));
  return absl::OkStatus();
}

absl::Status BagOfWordsSpec::Check() const {
  if (ngrams && (*ngrams < 1 || *ngrams > kMaxNgrams)) {
    return InvalidArgument("ngrams must be from 1 to {}, not {}", kMaxNgrams, *ngrams);
  }
  if (stemmer.empty() || IsStemmer(stemmer)) return absl::OkStatus();
  std::string languages;
  for (const std::string& language : StemmerLanguages()) languages += " " + language;
  return InvalidArgument("there is no stemmer {}; choose one of:{}", Quoted(stemmer), languages);
}

absl::Status BagOfWordsSpec::Resolve(ColumnNames /*columns*/) {
  if (weighting == TermWeighting::kUnspecified) weighting = TermWeighting::kTfIdf;
  ngrams = ngrams.value_or(1);
  return absl::OkStatus();
}

void BagOfWordsSpec::AddNeeds(ColumnNeeds& needs) const {
  needs.terms.push_back({ngrams.value_or(1), stemmer});
}

absl::Status BagOfWordsSpec::Fit(const std::vector<size_t>& columns, MapFitter& fitter) const {
  return PlaceBags({ngrams.value_or(1), stemmer}, weighting, columns, fitter);
}

absl::Status CharNgramsSpec::Check() const {
  if (shortest >= 1 && shortest <= longest && longest <= kMaxNgrams) return absl::OkStatus();
  return InvalidArgument(
      "character n-grams need lengths from 1 to {}, the shortest first, not {} and {}", kMaxNgrams,
      shortest, longest);
}

void CharNgramsSpec::AddNeeds(ColumnNeeds& needs) const {
  needs.terms.push_back({.shortest_chars = shortest, .longest_chars = longest});
}

absl::Status CharNgramsSpec::Fit(const std::vector<size_t>& columns, MapFitter& fitter) const {
  return PlaceBags({.shortest_chars = shortest, .longest_chars = longest}, TermWeighting::kTfIdf,
                   columns, fitter);
}

}  // namespace linserve
