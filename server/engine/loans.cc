#include "server/engine/loans.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "core/linalg/parallel.h"
#include "server/codec/growing_array.h"

namespace linserve::server {
namespace {

bool LiesInOrder(const Loan& loan) {
  const auto item = static_cast<ptrdiff_t>(loan.item_bytes);
  return (loan.width == 1 || loan.item_stride == item) &&
         loan.row_stride == item * static_cast<ptrdiff_t>(loan.width) &&
         reinterpret_cast<uintptr_t>(loan.data) % loan.item_bytes == 0;
}

template <size_t kItemBytes>
void CopyRows(const Loan& loan, size_t first, size_t end, std::byte* copy) {
  for (size_t j = 0; j < loan.width; ++j) {
    const std::byte* items = loan.data + static_cast<ptrdiff_t>(j) * loan.item_stride;
    for (size_t row = first; row < end; ++row) {
      std::memcpy(copy + (row * loan.width + j) * kItemBytes,
                  items + static_cast<ptrdiff_t>(row) * loan.row_stride, kItemBytes);
    }
  }
}

}  // namespace

LentArrays TakeLoans(std::span<const Loan> loans) {
  LentArrays lent;
  std::vector<std::pair<const Loan*, std::byte*>> copies;
  size_t rows = 0;
  for (const Loan& loan : loans) {
    lent.resize(std::max(lent.size(), loan.column + 1));
    LentArray& array = lent[loan.column].emplace_back(LentArray{
        .data = loan.data, .count = loan.rows * loan.width, .item_bytes = loan.item_bytes});
    if (array.count == 0 || LiesInOrder(loan)) continue;
    const auto copy = std::make_shared<GrowingBytes>();
    copy->Grow(array.count * loan.item_bytes);
    array.data = copy->data();
    array.owner = copy;
    copies.emplace_back(&loan, static_cast<std::byte*>(copy->data()));
    rows = std::max(rows, loan.rows);
  }
  constexpr size_t kRowsAtOnce = 256;
  ParallelFor((rows + kRowsAtOnce - 1) / kRowsAtOnce, [&](size_t run) {
    for (const auto& [loan, copy] : copies) {
      const auto copy_rows = loan->item_bytes == 4 ? CopyRows<4> : CopyRows<8>;
      copy_rows(*loan, run * kRowsAtOnce, std::min(loan->rows, (run + 1) * kRowsAtOnce), copy);
    }
  });
  return lent;
}

}  // namespace linserve::server
