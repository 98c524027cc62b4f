#include "core/model/contributions.h"

namespace linserve {

Explainer::Explainer(const Model& model)
    : model_(model),
      sources_(model.features.Sources()),
      row_size_(model.output_count() * model.schema.size()) {}

std::vector<double> Explainer::Baselines() const {
  std::vector<double> baselines = model_.centered_intercepts;
  for (size_t j = 0; j < model_.feature_count(); ++j) {
    for (size_t k = 0; k < baselines.size(); ++k) {
      baselines[k] +=
          model_.coefficients[j * baselines.size() + k] * (model_.means[j] - model_.centers[j]);
    }
  }
  return baselines;
}

void Explainer::Explain(const ScoredRows& rows, std::vector<double>& contributions) const {
  const size_t start = contributions.size();
  contributions.resize(start + rows.count * row_size_);
  size_t first = 0;
  for (const FeatureBlock& block : rows.blocks) {
    std::visit(
        [&](const auto& kind) {
          AddBlock(kind, first, rows.count, &contributions[start]);
          first += kind.width;
        },
        block);
  }
}

void Explainer::Add(size_t feature, double amount, double* parts) const {
  const size_t outputs = model_.output_count();
  const double share = amount / static_cast<double>(sources_[feature].size());
  for (const size_t column : sources_[feature]) {
    for (size_t k = 0; k < outputs; ++k) {
      parts[k * model_.schema.size() + column] +=
          share * model_.coefficients[feature * outputs + k];
    }
  }
}

void Explainer::AddBlock(const DenseBlock& block, size_t first, size_t rows, double* parts) const {
  for (size_t row = 0; row < rows; ++row) {
    for (size_t j = 0; j < block.width; ++j) {
      const size_t at = block.row_major ? row * block.width + j : j * rows + row;
      const double value = block.floats.empty() ? block.doubles[at] : block.floats[at];
      Add(first + j, value - model_.means[first + j], parts + row * row_size_);
    }
  }
}

void Explainer::AddBlock(const CategoricalBlock& block, size_t first, size_t rows,
                         double* parts) const {
  SubtractMeans(first, block.width, rows, parts);
  for (size_t row = 0; row < rows; ++row) {
    if (block.codes[row] >= 0) Add(first + block.codes[row], 1, parts + row * row_size_);
  }
}

void Explainer::AddBlock(const SparseBlock& block, size_t first, size_t rows, double* parts) const {
  SubtractMeans(first, block.width, rows, parts);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = block.row_starts[row]; i < block.row_starts[row + 1]; ++i) {
      Add(first + block.indices[i], block.values[i], parts + row * row_size_);
    }
  }
}

// The means of a sparse block add the same to every row, so they are summed once.
void Explainer::SubtractMeans(size_t first, size_t width, size_t rows, double* parts) const {
  std::vector<double> shift(row_size_);
  for (size_t j = first; j < first + width; ++j) Add(j, model_.means[j], shift.data());
  for (size_t i = 0; i < row_size_; ++i) {
    if (shift[i] == 0) continue;
    for (size_t row = 0; row < rows; ++row) parts[row * row_size_ + i] -= shift[i];
  }
}

}  // namespace linserve
