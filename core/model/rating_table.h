#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "core/model/inference.h"

namespace linserve {

struct Term;

// These mirror the API's messages of the same names.
struct PointScale {
  double points = 0;
  double odds = 0;
  double doubling = 0;
};

struct Rating {
  std::string column;
  std::string level;
  std::vector<std::string> further_levels;
  double relativity = 0;
  std::optional<double> lower, upper, points;
  double exposure = NAN;
  double claims = NAN;
  std::string reading;
  bool is_feature = false;  // of a term that is no table or line; the API leaves it out
};

// A model as tables that give its predictions: the base, and then an entry for each cell of each
// term. With a scale the entries are points, which add up. Otherwise they are relativities.
class RatingTable {
 public:
  // The model must outlive the table. It refuses a model whose predictions are no such sum or
  // product.
  static absl::StatusOr<RatingTable> Create(const Model& model, double confidence_level,
                                            const std::optional<PointScale>& scale);

  size_t size() const { return size_; }
  Rating At(size_t position) const;

 private:
  // The entries of one term.
  struct Section {
    size_t first = 0;  // its position in the table
    const Term* term = nullptr;
    std::string name;
    std::vector<std::vector<std::string>> labels;  // for each axis; none for a block of features
    std::vector<double> values;                    // on the scale of the log, or of the log odds
    const LevelTotals* totals = nullptr;
    std::optional<size_t> base;
    std::string reading;
  };

  RatingTable(const Model& model, InferenceTable inference, const std::optional<PointScale>& scale);
  // What one unit of the feature adds to the log of the prediction, or to the log odds.
  double Slope(size_t feature) const;
  void ListLine(Section& section, const Term* missing) const;
  void ChooseBase(Section& section) const;
  void AddInterval(const Section& section, size_t cell, Rating& rating) const;

  const Model* model_;
  InferenceTable inference_;
  std::optional<PointScale> scale_;
  std::vector<double> factors_;  // of each output in that log
  double base_ = 0;
  std::vector<Section> sections_;
  size_t size_ = 1;
};

}  // namespace linserve
