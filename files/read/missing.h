#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace linserve::files {

// The user's own markers of missing cells.
class MissingMarkers {
 public:
  explicit MissingMarkers(const std::vector<std::string>& markers);

  bool empty() const { return texts_.empty(); }
  // Whether the cell is empty or is spelled like a marker.
  bool Match(std::string_view cell) const;
  // Whether a marker is this number, however either is spelled.
  bool Match(double number) const;

 private:
  std::vector<std::string> texts_;
  std::vector<double> numbers_;
};

}  // namespace linserve::files
