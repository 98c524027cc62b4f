#include "tests/core/sample_columns.h"

#include <algorithm>

#include "core/train/train.h"

namespace linserve::samples {

Column Num(const std::string& name, Values values) { return {name, Numbers{std::move(values)}}; }

Column Ints(const std::string& name, std::vector<int64_t> values, Integers::Kind kind) {
  return {name, Integers{kind, std::move(values)}};
}

Column Str(const std::string& name, const Words& cells) {
  return {name, Strings{cells, Tabulate(cells.size(), [&](int32_t row) {
                          return cells[row] == "<gap>" ? -1 : row;
                        })}};
}

Column Dense(const std::string& name, size_t width, Values values) {
  return {name, DenseVectors{width, std::move(values)}};
}

Column Sparse(const std::string& name, size_t width, const Values& values) {
  std::vector<uint64_t> starts = {0};
  std::vector<uint32_t> indices;
  Values entries;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] != 0) {
      indices.push_back(i % width);
      entries.push_back(values[i]);
    }
    if (i % width == width - 1) starts.push_back(entries.size());
  }
  return {name, SparseVectors{width, starts, indices, entries}};
}

Table TableOf(Columns columns, size_t first_row) {
  return Must(Table::Create(std::move(columns), first_row));
}

Spec SpecFor(Task task, double lambda) {
  return {.targets = {"y"}, .task = task, .penalty = {.lambdas = {lambda}}};
}

Model Trained(Columns columns, const Spec& spec) {
  return Must(Train(TableOf(std::move(columns)), spec));
}

Model ScoresAsGiven(size_t outputs, LossKind loss) {
  const Words letters = Tabulate(outputs, [](int k) { return std::string(1, 'a' + k); });
  const Words labels = outputs == 1 ? Words{"n", "p"} : letters;
  Columns columns = {Str("y", labels)};
  for (const std::string& letter : letters) {
    columns.push_back(Num(letter, Tabulate(labels.size(), [](int row) { return 1.0 * row; })));
  }
  Spec spec = SpecFor();
  spec.loss.kind = loss;
  Model model = Trained(columns, spec);
  model.centers = model.centered_intercepts = model.intercepts = Values(outputs);
  model.coefficients =
      Tabulate(outputs * outputs, [&](size_t i) { return i % (outputs + 1) ? 0. : 1.; });
  return model;
}

std::string Said(const Warnings& warnings, WarningReason reason) {
  std::string messages;
  for (const Warning& warning : warnings) {
    if (warning.reason == reason) messages += Worded(warning) + "\n";
  }
  return messages;
}

testing::Matcher<const Values&> Near(const Values& expected, double tolerance) {
  return testing::Pointwise(testing::DoubleNear(tolerance), expected);
}

testing::Matcher<const std::string&> Mentions(const Words& parts) {
  return testing::AllOfArray(Tabulate(parts.size(), [&](int i) {
    return testing::Matcher<const std::string&>(testing::HasSubstr(parts[i]));
  }));
}

}  // namespace linserve::samples
