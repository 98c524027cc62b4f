#include "core/features/grid.h"

#include <algorithm>

namespace linserve {

size_t Grid::cells() const {
  double count = 1;
  for (const Axis* axis : axes) count *= static_cast<double>(axis->slots());
  return static_cast<size_t>(std::min(count, 1e15));
}

size_t Grid::Stride(size_t a) const {
  size_t stride = 1;
  while (++a < axes.size()) stride *= axes[a]->slots();
  return stride;
}

std::string Grid::Name(ColumnNames names) const {
  std::string name = axes[0]->Name(names);
  for (size_t a = 1; a < axes.size(); ++a) name += ":" + axes[a]->Name(names);
  return name;
}

FeatureLabel Grid::Label(size_t cell, ColumnNames names) const {
  FeatureLabel label;
  for (size_t a = 0; a < axes.size(); ++a) {
    label.name +=
        (a == 0 ? "" : ":") + axes[a]->Name(names) + "=" + axes[a]->SlotName(SlotOf(cell, a));
    label.columns.push_back(axes[a]->column);
  }
  return label;
}

}  // namespace linserve
