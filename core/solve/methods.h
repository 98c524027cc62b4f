#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/solve/descent.h"
#include "core/solve/preconditioner.h"

// The descent methods. Each object serves one objective's run.
namespace linserve {

using MakePreconditioner = std::function<Preconditioner(const Objective&, const Point&)>;

// Newton's method, with conjugate gradients where the preconditioner is not the Hessian itself.
// Its distance is half the squared Newton decrement.
std::unique_ptr<Method> Newton(const char* name, MakePreconditioner precondition);

// The same with each output's Hessian factored or, if `joint`, that of all classes together.
// `pinned` columns depend on others.
std::unique_ptr<Method> FactoringNewton(bool joint, const std::vector<Index>& pinned);

// Conjugate gradients on a quadratic whose features all have a ridge, which bounds the distance to
// the optimum. Each iteration is one pass, and it gives up once they seem too few.
Solution MinimizeQuadratic(const Objective& objective, Coefficients start,
                           const Stopping& stopping);

// L-BFGS on top of a preconditioner that it rebuilds now and then.
std::unique_ptr<Method> Lbfgs(MakePreconditioner precondition);

// Proximal gradient descent, with a fixed step or Barzilai and Borwein's. A gradient says little of
// the distance to the optimum, so `judge` measures that before convergence is claimed.
std::unique_ptr<Method> GradientDescent(std::optional<double> learning_rate,
                                        std::unique_ptr<Method> judge);

}  // namespace linserve
