#include "core/search/smooth_sum.h"

#include <utility>

namespace linserve::gam {
namespace {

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

}  // namespace

TermSum SumOf(const TermSearch& search) {
  using enum TermKey::Kind;
  const TermMaker& maker = search.maker();
  const Layout& layout = maker.layout();
  const RowLoss& loss = search.fit().rows().loss();
  TermSum sum{
      .intercepts = loss.origin() + loss.unit() * search.fit().terms()[0].Solution().transpose(),
      .kept = std::vector<TermSum::Kept>(layout.kept.size())};
  for (size_t t = 0; t < search.keys().size(); ++t) {
    const TermKey& key = search.keys()[t];
    const FittedTerm& fitted = search.fit().terms()[t + 1];
    FittedTable table{.values = loss.unit() * fitted.term->FeatureCoefficients(fitted.Solution()),
                      .strength = fitted.Strength()};
    if (key.kind == kKept) {
      sum.kept[key.first] = {.centers = maker.CentersOf(key.first),
                             .coefficients = std::move(table.values)};
      continue;
    }
    const MarginalBasis& margin =
        key.kind == kRatio ? maker.RatioMargin(key) : maker.MarginOf(key.first, key.kind);
    table.axes = {margin.axis()};
    if (key.kind == kRatio) {
      table.derivation = maker.RatioOf(key);
      table.derived_name = layout.inputs.names[table.derivation->left] + "/" +
                           layout.inputs.names[table.derivation->right];
    } else {
      table.variables = {key.first};
    }
    if (key.is_pair()) {
      table.variables.push_back(key.second);
      table.axes.push_back(maker.MarginOf(key.second, key.kind).axis());
    }
    if (fitted.term->has_gram()) table.errors = loss.unit() * BandOf(fitted, margin);
    if (key.kind == kCurve && margin.axis().part == TimePart::kUnspecified)
      table.percentiles = maker.Percentiles(key.first);
    // A variable's codes join its curve here.
    sum.Add(std::move(table));
  }
  return sum;
}

}  // namespace linserve::gam
