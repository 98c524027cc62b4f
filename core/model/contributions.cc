#include "core/model/contributions.h"

#include <cmath>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

namespace linserve {

// What depends only on the model.
struct Explainer::Sums {
  explicit Sums(const Model& model)
      : baselines(model.centered_intercepts), lengths(model.output_count()) {
    source_of.reserve(model.feature_count());
    for (SourceRun& run : model.features.SourceRuns()) {
      source_of.resize(run.end, static_cast<uint32_t>(sources.size()));
      sources.push_back(std::move(run.columns));
    }
    for (size_t j = 0; j < model.feature_count(); ++j) {
      for (size_t k = 0; k < baselines.size(); ++k) {
        const double coefficient = model.coefficients[j * baselines.size() + k];
        baselines[k] += coefficient * (model.means[j] - model.centers[j]);
        lengths[k] += static_cast<long double>(coefficient) * coefficient;
      }
    }
    for (long double& length : lengths) length = std::sqrt(length);
  }

  std::vector<double> baselines;
  std::vector<long double> lengths;  // whose squares neither overflow nor underflow
  // Lists of columns, which neighbouring features share, and each feature's place among them.
  std::vector<std::vector<size_t>> sources;
  std::vector<uint32_t> source_of;
  // What a sparse block's means add to a row, by the block's first feature: places and amounts.
  mutable std::mutex mutex;
  mutable std::map<size_t, std::vector<std::pair<size_t, double>>> shifts;
};

Explainer::Explainer(const Model& model)
    : model_(model),
      sums_(model.memo.Get<Sums>(model)),
      row_size_(model.output_count() * model.schema.size()) {}

bool Explainer::IsPrepared(const Model& model) { return model.memo.Find<Sums>() != nullptr; }

size_t Explainer::KeptBytes(const Model& model) {
  constexpr size_t kBytesOfARun = 160;  // its list of columns, and its entry in `shifts`
  const size_t bytes_of_a_source = sizeof(size_t) + 32 * model.output_count();
  size_t bytes = sizeof(uint32_t) * model.feature_count();
  for (const SourceRun& run : model.features.SourceRuns()) {
    bytes += kBytesOfARun + bytes_of_a_source * run.columns.size();
  }
  return bytes;
}

const std::vector<long double>& Explainer::Lengths() const { return sums_.lengths; }

std::vector<double> Explainer::Baselines() const { return sums_.baselines; }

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
  const std::vector<size_t>& columns = sums_.sources[sums_.source_of[feature]];
  const double share = amount / static_cast<double>(columns.size());
  for (const size_t column : columns) {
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
  if (width == 0) return;
  std::unique_lock lock(sums_.mutex);
  if (!sums_.shifts.contains(first)) {
    std::vector<double> sum(row_size_);
    for (size_t j = first; j < first + width; ++j) Add(j, model_.means[j], sum.data());
    std::vector<std::pair<size_t, double>> entries;
    for (size_t i = 0; i < row_size_; ++i) {
      if (sum[i] != 0) entries.emplace_back(i, sum[i]);
    }
    sums_.shifts[first] = std::move(entries);
  }
  const auto& shift = sums_.shifts[first];
  lock.unlock();
  for (const auto& [place, amount] : shift) {
    for (size_t row = 0; row < rows; ++row) parts[row * row_size_ + place] -= amount;
  }
}

}  // namespace linserve
