#include "client/cli/read/missing.h"

#include <algorithm>
#include <array>

#include "client/cli/read/number.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {

bool IsUsualMissing(std::string_view cell) {
  constexpr std::array<std::string_view, 13> kSpellings = {
      "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "null", "Null", "NULL", "\\N", "?"};
  return cell.size() <= 4 && std::ranges::find(kSpellings, cell) != kSpellings.end();
}

MissingMarkers::MissingMarkers(const std::vector<std::string>& markers) {
  for (const std::string& marker : markers) {
    texts_.emplace_back(Trim(marker));
    if (const auto number = ParsePlainNumber(texts_.back())) numbers_.push_back(*number);
  }
}

bool MissingMarkers::Match(std::string_view cell) const {
  return cell.empty() || std::ranges::find(texts_, cell) != texts_.end();
}

bool MissingMarkers::Match(double number) const {
  return std::ranges::find(numbers_, number) != numbers_.end();
}

}  // namespace linserve::cli
