#include "core/search/table_model.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/design/orderings.h"
#include "core/linalg/parallel.h"

namespace linserve::gam {
namespace {

// A curve's values at the slots of an axis that has all of its knots, and more.
Matrix Refined(const Axis& coarse, const Matrix& values, const Axis& fine) {
  std::vector<AxisPosition> positions(fine.points.size());
  coarse.Locate(Numbers{fine.points}, 0, positions);
  Matrix refined(fine.slots(), values.cols());
  refined.bottomRows(1) = values.bottomRows(1);  // the missing slot, if there is one
  for (Index i = 0; i < std::ssize(positions); ++i) {
    const AxisPosition at = positions[i];
    refined.row(i) = (1 - at.share) * values.row(at.slot);
    if (at.share > 0) refined.row(i) += at.share * values.row(at.slot + 1);
  }
  return refined;
}

// The standard errors of a curve's values. Without couplings, the other terms are held fixed.
Matrix BandOf(const FittedTerm& fitted, const MarginalBasis& margin) {
  Matrix errors(margin.slots(), fitted.inverses.size());
  for (Index k = 0; k < errors.cols(); ++k) {
    Matrix covariance = fitted.inverses[k];
    if (!fitted.couplings.empty()) covariance += fitted.couplings[k];
    errors.col(k) = Product(margin.basis(), covariance)
                        .cwiseProduct(margin.basis())
                        .rowwise()
                        .sum()
                        .cwiseMax(0)
                        .cwiseSqrt();
  }
  return errors;
}

class TableModelWriter {
 public:
  TableModelWriter(const TermSearch& search, double target_scale)
      : search_(search), maker_(search.maker()), target_scale_(target_scale) {}

  TableModel Write() && {
    const Layout& layout = maker_.layout();
    const FeatureState& plain = layout.plain.state();
    FeatureState state{plain.columns, plain.derivations, plain.complete};
    for (size_t t = 0; t < search_.keys().size(); ++t) {
      const TermKey& key = search_.keys()[t];
      if (key.kind == TermKey::Kind::kKept) {
        state.maps.push_back(*layout.kept[key.first].map);
        AppendFeatures(ValuesOf(t), maker_.CentersOf(key.first));
      } else if (key.is_pair()) {
        tables_.terms.push_back({.axes = {AxisOf(maker_.MarginOf(key.first, key.kind)),
                                          AxisOf(maker_.MarginOf(key.second, key.kind))}});
        table_values_.push_back(ValuesOf(t));
        ++model_.pairs;
      } else if (const Axis* levels = layout.variables[key.first].levels) {
        state.maps.emplace_back(TablesMap::Of({*levels}));
        AppendFeatures(ValuesOf(t), {});
      } else if (key.kind == TermKey::Kind::kCurve) {
        AddCurve(t);
      }
    }
    for (const Matrix& values : table_values_) AppendFeatures(values, {});
    if (!tables_.terms.empty()) state.maps.emplace_back(std::move(tables_));
    const WorkingRows& rows = search_.fit().rows();
    model_.features = FeatureSet(std::move(state));
    model_.centers = Eigen::Map<const Vector>(centers_.data(), std::ssize(centers_));
    model_.coefficients =
        Eigen::Map<const Coefficients>(coefficients_.data(), std::ssize(centers_), rows.outputs());
    model_.intercepts =
        rows.origin() + rows.unit() * search_.fit().terms()[0].Solution().transpose();
    return std::move(model_);
  }

 private:
  Matrix ValuesOf(size_t t) const {
    const FittedTerm& fitted = search_.fit().terms()[t + 1];
    return search_.fit().rows().unit() * fitted.term->FeatureCoefficients(fitted.Solution());
  }

  void AppendFeatures(const Matrix& values, const Vector& centers) {
    for (Index j = 0; j < values.rows(); ++j) {
      centers_.push_back(centers.size() > 0 ? centers[j] : 0);
      for (const double value : values.row(j)) coefficients_.push_back(value);
    }
  }

  uint32_t AxisOf(const MarginalBasis& margin) {
    const auto entry = axes_.emplace(&margin, tables_.axes.size());
    if (entry.second) tables_.axes.push_back(margin.axis());
    return entry.first->second;
  }

  // A variable's curve and its codes become one table.
  void AddCurve(size_t t) {
    const uint32_t variable = search_.keys()[t].first;
    const MarginalBasis* margin = &maker_.MarginOf(variable, TermKey::Kind::kCurve);
    Matrix values = ValuesOf(t);
    Matrix errors = BandOf(search_.fit().terms()[t + 1], *margin);
    Coefficients ordered = values;
    Enforce(OrderingsOfTable(maker_.job().spec().features, {{&margin->axis()}},
                             maker_.layout().inputs.names),
            ordered);
    values = ordered;
    const auto codes = std::ranges::find(search_.keys(), TermKey{TermKey::Kind::kCodes, variable});
    if (codes != search_.keys().end()) {
      const MarginalBasis& fine = maker_.MarginOf(variable, TermKey::Kind::kCodes);
      values =
          Refined(margin->axis(), values, fine.axis()) + ValuesOf(codes - search_.keys().begin());
      errors = Refined(margin->axis(), errors, fine.axis());
      margin = &fine;
    }
    const Coefficients band = errors * (search_.fit().rows().unit() / target_scale_);
    tables_.terms.push_back({.axes = {AxisOf(*margin)}, .errors = Elements(band)});
    table_values_.push_back(std::move(values));
    ++model_.curves;
  }

  const TermSearch& search_;
  const TermMaker& maker_;
  double target_scale_;
  TablesMap tables_;
  std::map<const MarginalBasis*, uint32_t> axes_;
  std::vector<Matrix> table_values_;
  std::vector<double> centers_;
  std::vector<double> coefficients_;
  TableModel model_;
};

}  // namespace

TableModel TableModel::Of(const TermSearch& search, double target_scale) {
  return TableModelWriter(search, target_scale).Write();
}

absl::StatusOr<Matrix> TableModel::Scores(const Job& job, std::span<const uint32_t> rows,
                                          Moments* moments) const {
  constexpr size_t kRun = 4096;  // the features of so many rows take a few megabytes
  struct Sums {
    Matrix powers;  // of weight * (feature - center), and of its square
    absl::Status status;
  };
  const Index width = moments == nullptr ? 0 : centers.size();
  const double total = job.responses.weights(rows).sum();
  Matrix scores(rows.size(), intercepts.size());
  const auto sum_part = [&](size_t begin, size_t end) {
    Sums sums{Matrix::Zero(width, 2)};
    for (size_t i = begin; i < end && !job.watch.Cancelled();) {
      const size_t first = rows[i];
      std::vector<uint32_t> own;
      for (; i < end && rows[i] < first + kRun; ++i) own.push_back(rows[i] - first);
      const auto blocks =
          features.Build(job.data.inputs.Slice(first, own.back() + 1), false, nullptr);
      if (!blocks.ok()) return Sums{sums.powers, blocks.status()};
      const DesignMatrix x = DesignMatrix(*blocks, own, false, job.watch)
                                 .Sample(own)
                                 .Scaled(centers, Vector::Ones(centers.size()));
      scores.middleRows(i - own.size(), own.size()) =
          x.Multiply(coefficients).rowwise() + intercepts.transpose();
      if (moments == nullptr) continue;
      const Vector shares = job.responses.weights(rows.subspan(i - own.size(), own.size())) / total;
      sums.powers.col(0) += x.MultiplyTransposed(shares);
      sums.powers.col(1) += x.MultiplyTransposed(shares, true);
    }
    return sums;
  };
  const Sums sums = ParallelSum<Sums>(0, rows.size(), PartCount(100.0 * rows.size(), width),
                                      sum_part, [](Sums& left, const Sums& right) {
                                        left.powers += right.powers;
                                        left.status.Update(right.status);
                                      });
  RETURN_IF_ERROR(sums.status);
  RETURN_IF_ERROR(job.Alive());
  if (moments == nullptr) return scores;
  moments->means = centers + sums.powers.col(0);
  moments->deviations =
      (sums.powers.col(1) - sums.powers.col(0).cwiseAbs2()).cwiseMax(0).cwiseSqrt();
  return scores;
}

}  // namespace linserve::gam
