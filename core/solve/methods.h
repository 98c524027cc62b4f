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

// L-BFGS on top of a preconditioner that it rebuilds now and then.
std::unique_ptr<Method> Lbfgs(MakePreconditioner precondition);

// Proximal Newton for an L1 term, with coordinate descent on a working set. `use_gram` makes the
// Hessian explicit, for one output.
std::unique_ptr<Method> ProximalNewton(bool use_gram);

// Proximal gradient descent, with a fixed step or Barzilai and Borwein's. A gradient says little of
// the distance to the optimum, so `judge` measures that before convergence is claimed.
std::unique_ptr<Method> GradientDescent(std::optional<double> learning_rate,
                                        std::unique_ptr<Method> judge);

}  // namespace linserve
