find_package(hwy CONFIG REQUIRED)
linserve_test(core_solver_test
  SOURCES
    design_matrix_test.cc
    kernels_test.cc
    loss_test.cc
    random_problem.cc
    solver_test.cc
  LIBRARIES linserve_solve hwy::hwy)
