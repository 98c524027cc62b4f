linserve_library(linserve_solve
  SOURCES
    absorbed_fit.cc
    absorption.cc
    coordinate_hessian.cc
    descent.cc
    dual_descent.cc
    fitter.cc
    gradient_descent.cc
    lasso_path.cc
    lbfgs.cc
    least_squares.cc
    leave_one_out.cc
    level_solver.cc
    local_objective.cc
    multipliers.cc
    newton.cc
    ordered.cc
    preconditioner.cc
    proximal_newton.cc
    quadratic_lasso.cc
    row_space.cc
    separation.cc
    solver_memory.cc
    sparse_softmax.cc
    square_sums.cc
    stochastic.cc
    strategy.cc
    subsample_start.cc
    update_objective.cc
  PUBLIC linserve_loss)
# Every file here spends most of its compile time on the same parts of Eigen.
set_target_properties(linserve_solve PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 11)
