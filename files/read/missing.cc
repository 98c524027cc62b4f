#include "files/read/missing.h"

#include <algorithm>

#include "files/read/number.h"
#include "files/text/unicode.h"

namespace linserve::files {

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

}  // namespace linserve::files
