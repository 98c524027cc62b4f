#include "core/solve/quadratic_lasso.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace linserve {
namespace {

// One number for each of some terms.
template <typename Terms, typename Value>
Vector EachTerm(const Terms& terms, const Value& value) {
  Vector values(terms.size());
  for (Index e = 0; e < values.size(); ++e) values[e] = value(*terms[e], e);
  return values;
}

}  // namespace

QuadraticLasso::QuadraticLasso(const Objective& objective, const Point& point,
                               const std::vector<Coordinate>& working_set,
                               CoordinateHessian& hessian)
    : objective_(objective), hessian_(hessian), state_(hessian.Zero()) {
  terms_.reserve(working_set.size());
  for (const Coordinate at : working_set) {
    const double l2 = objective.penalty.l2[at.feature];
    const double start = point.coefficients(at.feature, at.output);
    terms_.push_back({.at = at,
                      .start = start,
                      .value = start,
                      .gradient = point.gradient(at.feature, at.output),
                      .l1 = objective.penalty.l1[at.feature],
                      .l2 = l2,
                      .diagonal = std::max(hessian.Diagonal(at) + l2, 1e-100)});
  }
}

double QuadraticLasso::Slope(const Term& term) const {
  return term.gradient + hessian_.Read(term.at, state_) + term.l2 * (term.value - term.start);
}

QuadraticLasso::Progress QuadraticLasso::Sweep(double least_gain) {
  Progress progress;
  for (Term& term : terms_) {
    const double slope = Slope(term);
    const double pull = term.value * term.diagonal - slope;
    const double best =
        std::copysign(std::max(std::abs(pull) - term.l1, 0.0), pull) / term.diagonal;
    const double change = best - term.value;
    if (change == 0) continue;
    const double gain = -change * (slope + change * term.diagonal / 2) -
                        term.l1 * (std::abs(best) - std::abs(term.value));
    const bool changes_sign = term.l1 > 0 && best * term.value <= 0;
    if (!changes_sign && change * change * term.diagonal / 2 < least_gain) continue;
    progress.decrease += gain;
    progress.changed_signs = progress.changed_signs || changes_sign;
    hessian_.Add(term.at, change, state_);
    term.value = best;
  }
  return progress;
}

QuadraticLasso::Move QuadraticLasso::MoveOf(const std::vector<Term*>& support, Vector step) const {
  std::vector<Coordinate> coordinates(support.size());
  std::ranges::transform(support, coordinates.begin(), &Term::at);
  Move move{.step = std::move(step)};
  move.state = hessian_.StateOf(coordinates, move.step);
  move.product = EachTerm(support, [&](const Term& term, Index e) {
    return hessian_.Read(term.at, move.state) + term.l2 * move.step[e];
  });
  return move;
}

void QuadraticLasso::Take(const std::vector<Term*>& support, const Move& move, double length) {
  state_ += length * move.state;
  for (Index e = 0; e < move.step.size(); ++e) support[e]->value += length * move.step[e];
}

double QuadraticLasso::TakeClipped(const std::vector<Term*>& support, Vector step,
                                   const Vector& residual, double to_beat) {
  int clipped = 0;
  for (Index e = 0; e < step.size(); ++e) {
    const Term& term = *support[e];
    if (term.l1 == 0 || term.value * (term.value + step[e]) > 0) continue;
    step[e] = -term.value;
    ++clipped;
  }
  // This costs a product, as does dropping one coefficient the plain way.
  if (clipped < 3) return 0;
  const Move move = MoveOf(support, std::move(step));
  const double gain = move.step.dot(residual - move.product / 2);
  if (!(gain > to_beat)) return 0;
  Take(support, move, 1);
  return gain;
}

QuadraticLasso::Progress QuadraticLasso::Polish(double least_gain) {
  constexpr size_t kMostIterations = 50;
  std::vector<Term*> support;
  std::vector<Coordinate> coordinates;
  for (Term& term : terms_) {
    if (term.value == 0 && term.l1 > 0) continue;
    support.push_back(&term);
    coordinates.push_back(term.at);
  }
  if (support.empty()) return {};
  const Vector diagonal = EachTerm(support, [](const Term& term, Index) { return term.diagonal; });
  CoordinateHessian::Inverse precondition = hessian_.InverseOn(coordinates, objective_.penalty.l2);
  if (!precondition) {
    precondition = [&](const Vector& r) -> Vector { return r.cwiseQuotient(diagonal); };
    least_gain = 0;  // a diagonal tells little of what is left
  }
  Vector residual = EachTerm(support, [&](const Term& term, Index) {
    return -Slope(term) - std::copysign(term.l1, term.value);
  });
  Vector search = precondition(residual);
  double size = residual.dot(search);
  const double least_size = std::max(1e-16 * size, least_gain);
  Progress progress;
  const size_t iterations = std::min(kMostIterations, 3 * support.size());
  for (size_t i = 0; i < iterations && size > 0 && !objective_.watch.Cancelled(); ++i) {
    const Move move = MoveOf(support, search);
    const double curvature = search.dot(move.product);
    // Along dependent columns the quadratic is flat, and only a coefficient reaching zero ends
    // the step.
    const bool flat = !(curvature > 1e-15 * search.cwiseAbs2().dot(diagonal));
    Index first_zero = 0;
    const double room = EachTerm(support, [&](const Term& term, Index e) {
                          const bool closing = term.l1 > 0 && term.value * search[e] < 0;
                          return closing ? -term.value / search[e] : HUGE_VAL;
                        }).minCoeff(&first_zero);
    if (flat && !(room * std::abs(curvature) < size)) break;
    const double length = flat ? room : std::min(size / curvature, room);
    const double gain = length * (size - length * curvature / 2);
    if (length == room) {
      const double more =
          flat ? 0 : TakeClipped(support, size / curvature * search, residual, gain);
      if (more == 0) {
        Take(support, move, length);
        support[first_zero]->value = 0;
      }
      return {.decrease = progress.decrease + std::max(gain, more), .changed_signs = true};
    }
    Take(support, move, length);
    progress.decrease += gain;
    residual -= length * move.product;
    const Vector solved = precondition(residual);
    const double next_size = residual.dot(solved);
    if (next_size <= least_size) break;
    search = solved + (next_size / size) * search;
    size = next_size;
  }
  return progress;
}

void QuadraticLasso::WriteStep(Coefficients& direction) const {
  for (const Term& term : terms_) {
    direction(term.at.feature, term.at.output) = term.value - term.start;
  }
}

void QuadraticLasso::WriteGradient(Coefficients& gradient) const {
  for (const Term& term : terms_) gradient(term.at.feature, term.at.output) = Slope(term);
}

}  // namespace linserve
