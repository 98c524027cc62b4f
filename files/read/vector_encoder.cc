#include <algorithm>
#include <cmath>
#include <span>

#include "files/read/column_encoder.h"
#include "files/read/vector_cell.h"
#include "files/text/failure.h"

namespace linserve::files {
namespace {

class DenseVectorEncoder : public ColumnEncoder {
 public:
  using ColumnEncoder::ColumnEncoder;

  size_t Add(int64_t line, std::string_view cell) override {
    std::vector<double>& numbers = column_.numbers;
    const size_t old_size = numbers.size();
    if (IsMissing(cell)) {
      column_.missing_rows.push_back(rows_++);
      numbers.resize(old_size + width_);
      return width_ * sizeof(double);
    }
    const bool list = AppendNumberList(cell, numbers);
    const std::span added = std::span(numbers).subspan(old_size);
    if (!list) {
      Refuse(line, cell, "a list of numbers");
    } else if (added.size() != width_) {
      Refuse(line, cell, fmt::format("a list of {} numbers", width_));
    } else if (std::ranges::any_of(added, [](double x) { return std::isinf(x); })) {
      Refuse(line, cell, "a list of finite numbers");
    }
    ++rows_;
    return width_ * sizeof(double);
  }

  ChunkColumn Take() override {
    rows_ = 0;
    column_.width = width_;
    return ColumnEncoder::Take();
  }

 private:
  const uint32_t width_ = plan_.request.width;
  uint32_t rows_ = 0;
};

class SparseVectorEncoder : public ColumnEncoder {
 public:
  using ColumnEncoder::ColumnEncoder;

  size_t Add(int64_t line, std::string_view cell) override {
    const size_t start = column_.indices.size();
    column_.row_starts.push_back(start);
    for (std::string_view word = TakeWord(cell); !word.empty(); word = TakeWord(cell)) {
      AddEntry(line, word);
    }
    const std::span row = std::span(column_.indices).subspan(start);
    if (std::ranges::adjacent_find(row, std::greater_equal()) != row.end()) {
      RequireDistinct(line, {row.begin(), row.end()});
    }
    return sizeof(uint32_t) + row.size() * (sizeof(uint32_t) + sizeof(double));
  }

  ChunkColumn Take() override {
    column_.row_starts.push_back(column_.indices.size());
    column_.width = width_;
    return ColumnEncoder::Take();
  }

  void Finish() override {
    if (first_beyond_.empty()) return;
    context_.warnings.push_back(
        Flaw("{} is beyond the model's {} features. Such entries were left out.", first_beyond_,
             width_)
            .In(plan_.request.name));
  }

 private:
  void AddEntry(int64_t line, std::string_view word) {
    if (has_fault()) return;
    const std::optional<SparseEntry> entry = ParseSparseEntry(word);
    if (!entry || !std::isfinite(entry->value) || entry->index == UINT32_MAX) {
      return Refuse(Flaw("{} is not an index, a colon and a finite number", Cite(line, word)));
    }
    if (entry->index < first_index_) {
      return Refuse(
          Flaw("{} has the index 0, but indices {} at 1", Cite(line, word),
               plan_.request.from_model ? "of the model start" : "were taken to start")
              .Try("say so if all of this file's start at 0", FileOption("zero_based"), "true"));
    }
    const uint32_t element = entry->index - first_index_;
    if (element >= width_ && plan_.request.from_model) {
      if (first_beyond_.empty()) first_beyond_ = Cite(line, word);
      return;
    }
    width_ = std::max(width_, element + 1);
    column_.indices.push_back(element);
    column_.numbers.push_back(entry->value);
  }

  void RequireDistinct(int64_t line, std::vector<uint32_t> elements) {
    std::ranges::sort(elements);
    const auto twice = std::ranges::adjacent_find(elements);
    if (twice == elements.end()) return;
    Refuse(Flaw("{}: the index {} comes twice", context_.input.Where(line), *twice + first_index_));
  }

  const uint32_t first_index_ = context_.zero_based ? 0 : 1;
  uint32_t width_ = std::max<uint32_t>(plan_.request.width, 1);
  std::string first_beyond_;
};

}  // namespace

std::unique_ptr<ColumnEncoder> MakeVectorEncoder(const ColumnPlan& plan, EncoderContext& context) {
  if (plan.kind == CellKind::kDenseVector) {
    return std::make_unique<DenseVectorEncoder>(plan, context);
  }
  return std::make_unique<SparseVectorEncoder>(plan, context);
}

}  // namespace linserve::files
