#include <algorithm>
#include <cmath>
#include <vector>

#include "core/solve/coordinate_hessian.h"
#include "core/solve/methods.h"

namespace linserve {
namespace {

// The objective with its loss replaced by a quadratic, over a working set. Coordinate descent finds
// which coefficients are zero. Conjugate gradients then settle the others, which coordinate descent
// does slowly where columns are correlated.
class QuadraticLasso {
 public:
  QuadraticLasso(const Objective& objective, const Point& point,
                 const std::vector<Coordinate>& working_set, const CoordinateHessian& hessian)
      : hessian_(hessian), state_(hessian.Zero()), watch_(objective.watch) {
    for (const Coordinate at : working_set) {
      const double l2 = objective.penalty.l2[at.feature];
      const double start = point.coefficients(at.feature, at.output);
      terms_.push_back({at, start, start, point.gradient(at.feature, at.output),
                        objective.penalty.l1[at.feature], l2,
                        std::max(hessian.Diagonal(at) + l2, 1e-100)});
    }
  }

  // Minimises over each coefficient in turn. Returns the decrease.
  double Sweep() {
    double decrease = 0;
    for (Term& term : terms_) {
      const double slope = Slope(term);
      const double pull = term.value * term.diagonal - slope;
      const double best =
          std::copysign(std::max(std::abs(pull) - term.l1, 0.0), pull) / term.diagonal;
      const double change = best - term.value;
      decrease -= change * (slope + change * term.diagonal / 2) +
                  term.l1 * (std::abs(best) - std::abs(term.value));
      Move(term, best);
    }
    return decrease;
  }

  // Minimises over the coefficients that are not zero, until one becomes zero. Returns the
  // decrease.
  double Polish(size_t max_iterations) {
    std::vector<Term*> support;
    for (Term& term : terms_) {
      if (term.value != 0 || term.l1 == 0) support.push_back(&term);
    }
    const auto each = [&](const auto& value) {
      Vector values(support.size());
      for (Index e = 0; e < values.size(); ++e) values[e] = value(*support[e], e);
      return values;
    };
    const Vector inverse = each([](const Term& term, Index) { return 1 / term.diagonal; });
    Vector values = each([](const Term& term, Index) { return term.value; });
    Vector residual = each(
        [&](const Term& term, Index) { return -Slope(term) - std::copysign(term.l1, term.value); });
    Vector search = inverse.cwiseProduct(residual);
    double size = residual.dot(search);
    const double least_size = 1e-16 * size;
    double decrease = 0;
    max_iterations = std::min(max_iterations, 3 * support.size());
    for (size_t i = 0; i < max_iterations && size > least_size && !watch_.Cancelled(); ++i) {
      Matrix state = hessian_.Zero();
      for (Index e = 0; e < search.size(); ++e) hessian_.Add(support[e]->at, search[e], state);
      const Vector product = each([&](const Term& term, Index e) {
        return hessian_.Read(term.at, state) + term.l2 * search[e];
      });
      const double curvature = search.dot(product);
      // Along dependent columns the quadratic is flat, and only a coefficient reaching zero ends
      // the step.
      const bool flat = !(curvature > 1e-15 * search.cwiseAbs2().cwiseQuotient(inverse).sum());
      Index first_zero = 0;
      const double room = each([&](const Term& term, Index e) {
                            const bool closing = term.l1 > 0 && values[e] * search[e] < 0;
                            return closing ? -values[e] / search[e] : HUGE_VAL;
                          }).minCoeff(&first_zero);
      if (flat && !(room * std::abs(curvature) < size)) break;
      const double length = flat ? room : std::min(size / curvature, room);
      values += length * search;
      decrease += length * (size - length * curvature / 2);
      if (length == room) {
        values[first_zero] = 0;
        break;
      }
      residual -= length * product;
      const double next_size = residual.cwiseAbs2().dot(inverse);
      search = inverse.cwiseProduct(residual) + (next_size / size) * search;
      size = next_size;
    }
    for (Index e = 0; e < values.size(); ++e) Move(*support[e], values[e]);
    return decrease;
  }

  void WriteStep(Coefficients& direction) const {
    for (const Term& term : terms_) {
      direction(term.at.feature, term.at.output) = term.value - term.start;
    }
  }

 private:
  struct Term {
    Coordinate at;
    double start;
    double value;
    double gradient;  // at the start
    double l1;
    double l2;
    double diagonal;
  };

  double Slope(const Term& term) const {
    return term.gradient + hessian_.Read(term.at, state_) + term.l2 * (term.value - term.start);
  }

  void Move(Term& term, double value) {
    if (value != term.value) hessian_.Add(term.at, value - term.value, state_);
    term.value = value;
  }

  const CoordinateHessian& hessian_;
  Matrix state_;
  const Watch& watch_;
  std::vector<Term> terms_;
};

// The coefficients that are not zero, and those that the gradient would move from zero.
std::vector<Coordinate> WorkingSet(const Objective& objective, const Point& point) {
  std::vector<Coordinate> working_set;
  for (Index k = 0; k < point.coefficients.cols(); ++k) {
    for (Index j = 0; j < point.coefficients.rows(); ++j) {
      if (point.coefficients(j, k) != 0 ||
          std::abs(point.gradient(j, k)) >= objective.penalty.l1[j]) {
        working_set.push_back({j, k});
      }
    }
  }
  return working_set;
}

class ProximalNewtonMethod final : public Method {
 public:
  explicit ProximalNewtonMethod(const LocalObjective* rows)
      : rows_(rows), use_gram_(rows == nullptr) {}

  const char* name() const override { return "proximal Newton"; }

  Step Propose(const Objective& objective, const Point& point, const Stopping& stopping) override {
    // Moves are nearly free with an explicit Hessian, and a new one is not.
    const int max_rounds = use_gram_ ? 1000 : 50;
    const size_t max_polish = use_gram_ ? 1000 : 50;
    const std::vector<Coordinate> working_set = WorkingSet(objective, point);
    const auto hessian =
        use_gram_ ? ExplicitHessian(objective, point) : ColumnHessian(*rows_, point, working_set);
    QuadraticLasso lasso(objective, point, working_set, *hessian);
    Step step{Coefficients::Zero(point.coefficients.rows(), point.coefficients.cols())};
    for (int round = 0; round < max_rounds && !objective.watch.Cancelled(); ++round) {
      double decrease = lasso.Sweep();
      decrease += lasso.Polish(max_polish);
      step.distance += decrease;
      const double forcing = use_gram_ ? 1e-6 : 1e-2;
      if (decrease <= forcing * step.distance ||
          stopping.Measure(decrease, point.value) <= 1e-6 * stopping.tolerance) {
        break;
      }
    }
    lasso.WriteStep(step.direction);
    return step;
  }

 private:
  const LocalObjective* rows_;
  bool use_gram_;
};

}  // namespace

std::unique_ptr<Method> ProximalNewton(const LocalObjective* rows) {
  return std::make_unique<ProximalNewtonMethod>(rows);
}

}  // namespace linserve
