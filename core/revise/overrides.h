#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/model/model.h"

namespace linserve {

// A cell of a file of effects, with the number that it spells, if any.
struct EffectCell {
  std::string text;
  std::optional<double> number;
};

// One row of such a file.
struct EffectRow {
  int64_t line = 0;
  EffectCell output;  // may be empty where the model has one
  EffectCell term;
  std::vector<EffectCell> slots;  // the last of them may be empty
  double effect = 0;
};

struct EffectFile {
  std::vector<EffectRow> rows;
  // How a name is written in such a file, where that differs from the name.
  std::function<std::string(std::string_view)> printed;
};

// It mirrors the API's message of the same name.
struct ChangedEffect {
  std::string output;
  std::string term;
  std::vector<std::string> slots;
  double before = 0;
  double after = 0;
};

struct Overrides {
  std::vector<ChangedEffect> changes;
  // One an output: its intercept, where the file changes that.
  std::vector<std::optional<double>> intercepts;
};

// Gives the model's terms the file's effects. An effect that differs only by a spreadsheet's
// rounding stays as it is. A row that names nothing of the model, repeats another, or breaks a
// monotone constraint is refused with its line.
absl::StatusOr<Overrides> ApplyOverrides(const EffectFile& file, Model& model);

}  // namespace linserve
