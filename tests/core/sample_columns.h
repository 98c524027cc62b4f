#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "core/base/warning.h"
#include "core/data/table.h"
#include "core/model/model.h"

// Small tables written out by hand, and ways to look at what comes back.
namespace linserve::samples {

using Values = std::vector<double>;
using Words = std::vector<std::string>;
using Columns = std::vector<Column>;

inline constexpr double kGap = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinite = std::numeric_limits<double>::infinity();

Column Num(const std::string& name, Values values);
Column Ints(const std::string& name, std::vector<int64_t> values,
            Integers::Kind kind = Integers::Kind::kInteger);
// One dictionary entry a row, as plain strings arrive. "<gap>" is a missing cell.
Column Str(const std::string& name, const Words& cells);
Column Dense(const std::string& name, size_t width, Values values);
// The elements that are not zero.
Column Sparse(const std::string& name, size_t width, const Values& values);

// cell(0), cell(1) and so on.
template <typename Cell>
auto Tabulate(size_t rows, const Cell& cell) {
  std::vector<decltype(cell(0))> cells(rows);
  for (size_t row = 0; row < rows; ++row) cells[row] = cell(static_cast<int>(row));
  return cells;
}

// The value, or an exception that fails the test with the error's message.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(std::string(result.status().message()));
  return *std::move(result);
}

template <typename T>
std::string ErrorOf(const absl::StatusOr<T>& result) {
  return result.ok() ? "no error" : std::string(result.status().message());
}

Table TableOf(Columns columns, size_t first_row = 0);

// The target is "y".
Spec SpecFor(Task task = Task::kUnspecified, double lambda = 0.1);
Model Trained(Columns columns, const Spec& spec);

// A classifier whose scores are its inputs "a", "b" and so on: one for the classes "n" and "p", or
// one for each of the classes "a", "b" and so on.
Model ScoresAsGiven(size_t outputs, LossKind loss = LossKind::kLogistic);

// The messages of the warnings of this kind, joined.
std::string Said(const Warnings& warnings, WarningReason reason);

testing::Matcher<const Values&> Near(const Values& expected, double tolerance = 1e-12);
testing::Matcher<const std::string&> Mentions(const Words& parts);

}  // namespace linserve::samples
