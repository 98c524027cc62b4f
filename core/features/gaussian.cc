#include "core/features/gaussian.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/data/spelling.h"
#include "core/features/map_fitter.h"
#include "core/features/means.h"

namespace linserve {

std::vector<GaussianCenter> EvenCenters(double least, double most, size_t count) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  if (least > most) least = most = 0;
  const double width = std::min(most - least, kLargest) / static_cast<double>(count);
  std::vector<GaussianCenter> centers(count);
  for (size_t j = 0; j < count; ++j) {
    const double along = count == 1 ? 0.5 : static_cast<double>(j) / static_cast<double>(count - 1);
    centers[j] = {{std::lerp(least, most, along)}, width > 0 ? width : 1};
  }
  return centers;
}

FeatureLabel GaussianMap::Label(size_t j, ColumnNames names) const {
  std::string name = "gaussian(";
  for (size_t i = 0; i < columns.size(); ++i) {
    name += fmt::format("{}={} ", names[columns[i]], centers[j].position[i]);
  }
  return {name + fmt::format("width={})", centers[j].width), columns};
}

bool GaussianMap::Suits(const Schema& schema) const {
  const auto is_number = [&](size_t c) { return HasType(schema, c, ColumnType::kNumber); };
  const auto is_sound = [&](const GaussianCenter& center) {
    return center.position.size() == columns.size() && AllFinite(center.position) &&
           center.width > 0 && std::isfinite(center.width);
  };
  return !columns.empty() && !centers.empty() && means.size() == columns.size() &&
         AllFinite(means) && std::ranges::all_of(columns, is_number) &&
         std::ranges::all_of(centers, is_sound);
}

size_t GaussianMap::Bytes(const MapInputs& inputs) const {
  return inputs.rows() * width() * sizeof(double);
}

absl::Status GaussianMap::Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const {
  std::vector<Buffer<double>> coordinates(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    coordinates[i] = FilledNumbers(inputs.column(columns[i]), means[i]);
  }
  std::vector<double> values(inputs.rows() * width());
  inputs.ForRowRuns(width() * (20 + columns.size()), [&](size_t begin, size_t end) {
    for (size_t j = 0; j < width(); ++j) {
      for (size_t row = begin; row < end; ++row) {
        double squared = 0;
        for (size_t i = 0; i < columns.size(); ++i) {
          const double gap = (coordinates[i][row] - centers[j].position[i]) / centers[j].width;
          squared += gap * gap;
        }
        values[j * inputs.rows() + row] = std::exp(-squared);
      }
    }
  });
  blocks.emplace_back(DenseBlock{.width = width(), .doubles = std::move(values)});
  return absl::OkStatus();
}

absl::Status GaussianSpec::Check() const {
  if (counts.empty() == centers.empty()) {
    return InvalidArgument("a Gaussian map needs either counts or centers");
  }
  if (std::ranges::count(counts, 0U) > 0) {
    return InvalidArgument("a Gaussian map's count must be at least 1");
  }
  for (const GaussianCenter& center : centers) {
    if (!(center.width > 0) || !std::isfinite(center.width)) {
      return InvalidArgument("a Gaussian's width must be finite and above 0, not {}", center.width);
    }
    if (!AllFinite(center.position)) return InvalidArgument("a Gaussian's position must be finite");
  }
  return absl::OkStatus();
}

absl::Status GaussianSpec::Resolve(ColumnNames columns) {
  for (const GaussianCenter& center : centers) {
    if (center.position.size() == columns.size()) continue;
    return InvalidArgument("a Gaussian's position has {} coordinates, but its columns are {}",
                           center.position.size(), QuotedList(columns));
  }
  return absl::OkStatus();
}

void GaussianSpec::AddNeeds(ColumnNeeds& needs) const { needs.range |= !counts.empty(); }

absl::Status GaussianSpec::Fit(const std::vector<size_t>& columns, MapFitter& fitter) const {
  if (counts.empty()) {
    return fitter.Place(columns[0], GaussianMap{columns, fitter.MeansOf(columns), centers});
  }
  RETURN_IF_ERROR(fitter.ReserveExpansion(static_cast<double>(counts.front()) * columns.size()));
  for (const size_t column : columns) {
    const ColumnSummary& cells = fitter.summary(column);
    RETURN_IF_ERROR(fitter.Place(
        column,
        GaussianMap{{column}, cells.means, EvenCenters(cells.least, cells.most, counts.front())}));
  }
  return absl::OkStatus();
}

}  // namespace linserve
