#include "files/read/totals.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace linserve::files {
namespace {

// Tables with subtotals are made to be read, so they are short. Only a grand total is sought in all
// the rows.
constexpr size_t kRowsWithSubtotals = 20'000;
constexpr int64_t kFewestAddends = 3;  // since 1 + 2 = 3 in every column that counts its rows

// The place value of a number's last digit that is not zero: 100 for 2300, and 0.01 for 0.25.
double LastPlace(double size) {
  double place = std::pow(10, std::floor(std::log10(size)));
  while (place > 1e-9 * size && std::abs(std::remainder(size, place)) > 1e-12 * size) place /= 10;
  return place;
}

// How unlikely it is, in bits, that a cell is the rounded mean of the others by chance.
double BitsOfMean(double value, double mean, double largest) {
  const double size = std::abs(value);
  if (size == 0) return 0;
  const double place = std::min(LastPlace(size), 1.0);
  if (!(std::abs(value - mean) <= 0.501 * place)) return 0;
  return std::log2(std::clamp((largest - size) / place, 1.0, 4096.0));
}

}  // namespace

void TotalsFinder::Sum::Add(double value) {
  total += value;
  magnitudes += std::abs(value);
  largest = std::max(largest, std::abs(value));
  ++count;
}

bool TotalsFinder::Vote(const Cell& cell, const Sum& sum, size_t column, Votes& votes) {
  const double size = std::abs(cell.value);
  const double error = std::abs(cell.value - sum.total);
  if (!(error < 0.01 * size) || sum.count < kFewestAddends) return false;
  // In a series that doubles, such as of doses, each term is about the sum of those before it.
  if (std::abs(size - 2 * sum.largest) <= 1e-3 * size) return false;
  const double place = LastPlace(size);
  const auto count = static_cast<double>(sum.count);
  if (error > std::min(place, 1.0) * std::sqrt(count) + 1e-9 * size) return false;
  Evidence& evidence = votes[cell.line];
  if (std::exchange(evidence.last_column, column) == column) return true;
  // The digits that agree, and how far the cell stands above its mean and its largest addend.
  const double height = std::log2(size * count / sum.magnitudes) + std::log2(size / sum.largest);
  const double bits = std::log2(size / std::max(place, 4 * error)) + std::max(height, 0.0);
  evidence.more_bits += std::min({bits, evidence.bits, 12.0}) / 2;
  evidence.bits = std::max(evidence.bits, bits);
  ++evidence.columns;
  evidence.addends = std::max(evidence.addends, sum.count);
  return true;
}

void TotalsFinder::AddToGroups(const Cell& cell, size_t column, ColumnSums& sums) {
  const auto ends_group = [&](const Cell& total, const Sum& group) {
    // A running sum whose terms cancel passes every value sooner or later.
    return 2 * std::abs(total.value) > group.magnitudes && Vote(total, group, column, votes_);
  };
  if (ends_group(cell, sums.above)) {
    sums.above = {};
  } else {
    sums.above.Add(cell.value);
  }
  // A head is judged at the row after its group, since rounding could hide the group's last row.
  if (sums.head.line == 0 || (std::abs(sums.below.total + cell.value - sums.head.value) >
                                  std::abs(sums.below.total - sums.head.value) &&
                              ends_group(sums.head, sums.below))) {
    sums.head = cell;
    sums.below = {};
  } else {
    sums.below.Add(cell.value);
  }
}

void TotalsFinder::Add(const Chunk& chunk, std::span<const int64_t> lines) {
  columns_.resize(chunk.columns.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (chunk.columns[i].kind != CellKind::kNumber) continue;
    ColumnSums sums = columns_[i];
    for (size_t row = 0; row < chunk.rows; ++row) {
      Cell cell{lines[row], chunk.columns[i].numbers[row]};
      if (!(std::abs(cell.value) > 0)) continue;
      if (sums.first.line == 0) sums.first = cell;
      sums.last = cell;
      if (rows_ + row < kRowsWithSubtotals) {
        AddToGroups(cell, i, sums);
      }
      if (std::abs(cell.value) > std::abs(sums.largest.value)) std::swap(cell, sums.largest);
      if (cell.line != 0) sums.others.Add(cell.value);
    }
    columns_[i] = sums;
  }
  rows_ += chunk.rows;
}

std::vector<int64_t> TotalsFinder::Lines() const {
  Votes votes = votes_;
  Votes of_all;
  std::map<int64_t, double> bits_of_means;
  int summed_columns = 0;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const ColumnSums& sums = columns_[i];
    const Sum& others = sums.others;
    summed_columns += others.count >= kFewestAddends ? 1 : 0;
    if (rows_ <= kRowsWithSubtotals) Vote(sums.head, sums.below, i, votes);
    // Where signs are mixed, a total is not the largest cell.
    for (const Cell& cell : {sums.largest, sums.first, sums.last}) {
      Sum rest = others;
      if (cell.line != sums.largest.line) {
        rest.Add(sums.largest.value);
        rest = {rest.total - cell.value, rest.magnitudes - std::abs(cell.value), rest.largest,
                others.count};
      }
      Vote(cell, rest, i, of_all);
      const double mean = rest.total / static_cast<double>(rest.count);
      bits_of_means[cell.line] += BitsOfMean(cell.value, mean, rest.largest) / 2;
    }
    // Subtotals count each row a second time.
    Vote(sums.largest, {others.total / 2, others.magnitudes / 2, others.largest, others.count / 2},
         i, of_all);
  }
  for (const auto& [line, evidence] : of_all) {
    if (evidence.columns >= votes[line].columns) votes[line] = evidence;
  }
  // The other columns of a total may hold means and shares, so each counts only a little against
  // it. Of 200,000 random tables of 1 to 6 columns and under 65 rows, 12 had a false total,
  // most with heavy tails. A true one was found in 99% of those whose cells were all above zero.
  std::vector<int64_t> lines;
  for (const auto& [line, evidence] : votes) {
    const bool shared = evidence.columns > 1 || evidence.addends >= 5;
    const int against = std::min(summed_columns - evidence.columns, 3);
    if (shared && 5 * evidence.columns >= summed_columns &&
        evidence.bits + evidence.more_bits + bits_of_means[line] - against >= 15) {
      lines.push_back(line);
    }
  }
  return lines;
}

}  // namespace linserve::files
