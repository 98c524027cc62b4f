// Trains linear models and predicts with them, in process. docs/embedding.md is the manual.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace linserve {

// Bad data or options. The message names the cause, with rows counted from 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Named columns of one length. They are checked when they are used. Copies share their cells.
class Dataset {
 public:
  // NaN is a missing cell.
  Dataset& AddNumbers(std::string name, std::vector<double> cells);
  // Categories, free text or RFC 3339 times, in UTF-8. An empty string is a missing cell.
  Dataset& AddStrings(std::string name, std::vector<std::string> cells);
  // rows x width elements, row after row. NaN is a missing element.
  Dataset& AddVectors(std::string name, std::size_t width, std::vector<double> elements);
  // Compressed sparse rows: row i owns entries row_starts[i] up to row_starts[i + 1].
  Dataset& AddSparseVectors(std::string name, std::size_t width,
                            std::vector<std::uint64_t> row_starts,
                            std::vector<std::uint32_t> indices, std::vector<double> values);

 private:
  friend class LinearModel;
  struct Entry;
  std::vector<std::shared_ptr<const Entry>> columns_;
};

// What to fit. Only `targets` is required.
struct TrainOptions {
  enum class Task { kAuto, kRegression, kClassification };
  enum class Loss {
    kAuto,
    kSquared,
    kLogistic,
    kHinge,
    kSquaredHinge,
    kExponential,
    kPerceptron,
    kPoisson,
    kGamma,
    kTweedie,
    kQuantile,
    kHuber,
    kNegativeBinomial,  // with theta estimated
    kBinomial
  };

  std::vector<std::string> targets;  // one for classification, one or more for regression
  Task task = Task::kAuto;
  Loss loss = Loss::kAuto;
  std::vector<double> lambdas;  // one fixes the penalty; validation picks from several, or searches
  double l1_ratio = 0;          // 0 is ridge, 1 the lasso
  std::string weight;           // a column of row weights
  std::vector<std::string> drop;         // columns that are not inputs
  std::vector<std::string> categorical;  // columns to take as categories
  std::vector<std::string> text;         // columns to take as free text
  std::vector<std::uint32_t> poly;       // degrees of a polynomial of the number columns
  bool intercept = true;
  bool standardize = true;
  bool calibrate = false;  // fits probabilities for a loss that has none
};

// More of what to fit, for counts, costs and quantiles.
struct ResponseOptions {
  std::string exposure;  // a column that multiplies the prediction, under the log link
  std::string offset;    // a column that is added to the score
  // The parameter of the loss, where it has one. Unset: its default.
  std::optional<double> power, quantile, delta;
  bool log_target = false;  // fits the target's logarithm, and predicts in its own units
};

// A fitted model with its preprocessing. It is immutable: copies are cheap, and threads may share
// it.
class LinearModel {
 public:
  // Matrices are flat, row after row.
  struct Prediction {
    std::vector<std::string> labels;    // classification: one a row
    std::vector<double> probabilities;  // rows x classes, where the model has probabilities
    std::vector<double> values;         // regression: rows x targets
    std::vector<std::string> warnings;  // unseen levels and unexpected missing cells
  };

  struct Coefficient {
    std::string output;   // the target or class whose score it adds to
    std::string feature;  // such as "(intercept)", "x^2" or "island=Dream"
    double value = 0;     // in the units of the columns
  };

  // Fits on the threads of the caller's oneTBB arena: by default, on every core. Throws Error.
  static LinearModel Train(const Dataset& data, const TrainOptions& options);
  static LinearModel Train(const Dataset& data, const TrainOptions& options,
                           const ResponseOptions& response);

  // Binds the model's inputs by name, and ignores other columns. Throws Error.
  Prediction Predict(const Dataset& data) const;

  std::vector<Coefficient> Coefficients() const;
  // A classifier's labels, sorted. Empty for regression.
  const std::vector<std::string>& classes() const;
  // The penalty's strength in the final fit.
  double lambda() const;
  // What training warned of.
  const std::vector<std::string>& warnings() const;

 private:
  struct State;
  explicit LinearModel(std::shared_ptr<const State> state);
  std::shared_ptr<const State> state_;
};

}  // namespace linserve
