#include "core/model/contributions.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iterator>
#include <utility>

namespace linserve {

ScoreSplitter::ScoreSplitter(const Model& model, const std::vector<SourceRun>& sources)
    : model_(model),
      sources_(sources),
      parts_(model.output_count() * model.schema.size()),
      pending_(model.output_count()) {}

std::span<double> ScoreSplitter::Split(std::span<const double> features) {
  const FeatureBlock row = DenseBlock{features.size(), Buffer<double>::View(features)};
  return Split({&row, 1}, 1, 0);
}

std::span<double> ScoreSplitter::Split(std::span<const FeatureBlock> blocks, size_t rows,
                                       size_t row) {
  std::ranges::fill(parts_, 0);
  source_ = 0;
  size_t first = 0;
  for (const FeatureBlock& block : blocks) {
    if (const auto* dense = std::get_if<DenseBlock>(&block)) {
      const size_t at = dense->row_major ? row * dense->width : row;
      const size_t step = dense->row_major ? 1 : rows;
      dense->floats.empty() ? AddDense(&dense->doubles[at], step, first, dense->width)
                            : AddDense(&dense->floats[at], step, first, dense->width);
    } else if (const auto* sparse = std::get_if<SparseBlock>(&block)) {
      AddSparse(*sparse, row, first);
    } else if (const int32_t code = std::get<CategoricalBlock>(block).codes[row]; code >= 0) {
      AddFeature(first + code, 1);
    }
    first += std::visit([](const auto& kind) { return kind.width; }, block);
  }
  Settle();
  return parts_;
}

void ScoreSplitter::AddSparse(const SparseBlock& block, size_t row, size_t first) {
  if (block.width == 0) return;
  MoveTo(first);
  const size_t centered = sources_[source_].centered_vector ? block.width : 0;
  for (size_t j = first; j < first + centered; ++j) AddFeature(j, -model_.centers[j]);
  for (size_t e = block.row_starts[row]; e < block.row_starts[row + 1]; ++e)
    AddFeature(first + block.indices[e], block.values[e]);
}

// A row's features come run after run, though in any order within one.
void ScoreSplitter::MoveTo(size_t feature) {
  if (feature < sources_[source_].end) return;
  Settle();
  while (feature >= sources_[source_].end) ++source_;
}

template <typename T>
void ScoreSplitter::AddDense(const T* values, size_t step, size_t first, size_t width) {
  const size_t outputs = pending_.size();
  for (size_t j = 0; j < width;) {
    MoveTo(first + j);
    const size_t end = std::min(width, sources_[source_].end - first);
    for (size_t k = 0; k < outputs; ++k) {
      double sum = 0;
      for (size_t e = j; e < end; ++e) {
        sum += (values[e * step] - model_.centers[first + e]) *
               model_.coefficients[(first + e) * outputs + k];
      }
      pending_[k] += sum;
    }
    j = end;
  }
}

void ScoreSplitter::AddFeature(size_t feature, double value) {
  MoveTo(feature);
  const double* coefficients = &model_.coefficients[feature * pending_.size()];
  for (size_t k = 0; k < pending_.size(); ++k) pending_[k] += value * coefficients[k];
}

void ScoreSplitter::Settle() {
  const std::vector<size_t>& columns = sources_[source_].columns;
  for (size_t k = 0; k < pending_.size(); ++k) {
    const double share = pending_[k] / static_cast<double>(columns.size());
    for (const size_t c : columns) parts_[k * model_.schema.size() + c] += share;
    pending_[k] = 0;
  }
}

// What depends only on the model.
struct Explainer::Sums {
  explicit Sums(const Model& model)
      : sources(model.features.SourceRuns()),
        baselines(model.centered_intercepts),
        lengths(model.output_count()) {
    std::ranges::copy(ScoreSplitter(model, sources).Split(model.means),
                      std::back_inserter(mean_parts));
    for (size_t j = 0; j < model.feature_count(); ++j) {
      for (size_t k = 0; k < baselines.size(); ++k) {
        const double coefficient = model.coefficients[j * baselines.size() + k];
        baselines[k] += coefficient * (model.means[j] - model.centers[j]);
        lengths[k] += static_cast<long double>(coefficient) * coefficient;
      }
    }
    for (long double& length : lengths) length = std::sqrt(length);
  }

  std::vector<SourceRun> sources;
  std::vector<double> mean_parts;
  std::vector<double> baselines;
  std::vector<long double> lengths;  // whose squares neither overflow nor underflow
};

Explainer::Explainer(const Model& model) : model_(model), sums_(model.memo.Get<Sums>(model)) {}

bool Explainer::IsPrepared(const Model& model) { return model.memo.Find<Sums>() != nullptr; }

size_t Explainer::KeptBytes(const Model& model) {
  size_t bytes = sizeof(double) * model.output_count() * (model.schema.size() + 3);
  for (const SourceRun& run : model.features.SourceRuns())
    bytes += 2 * sizeof(SourceRun) + sizeof(size_t) * run.columns.size();
  return bytes;
}

const std::vector<long double>& Explainer::Lengths() const { return sums_.lengths; }

std::vector<double> Explainer::Baselines() const { return sums_.baselines; }

void Explainer::Explain(const ScoredRows& rows, std::vector<double>& contributions) const {
  ScoreSplitter splitter(model_, sums_.sources);
  for (size_t row = 0; row < rows.count; ++row) {
    std::ranges::transform(splitter.Split(rows.blocks, rows.count, row), sums_.mean_parts,
                           std::back_inserter(contributions), std::minus());
  }
}

}  // namespace linserve
