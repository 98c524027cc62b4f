find_package(hwy CONFIG REQUIRED)
linserve_test(core_solver_test
  SOURCES
    design_matrix_test.cc
    kernels_test.cc
    loss_test.cc
    random_problem.cc
    solver_test.cc
    wide_solver_test.cc
  LIBRARIES linserve_solve hwy::hwy)

find_package(TBB CONFIG REQUIRED)
linserve_test(core_train_test
  SOURCES
    curves_test.cc
    distributed_test.cc
    invariance_test.cc
    random_problem.cc
    train_test.cc
    training_case.cc
    validation_test.cc
  LIBRARIES linserve_core TBB::tbb)

# It replaces malloc, so it is a program of its own.
linserve_test(core_fit_limits_test
  SOURCES
    fit_limits_test.cc
    heap_meter.cc
    table_shape.cc
    training_case.cc
  LIBRARIES linserve_core TBB::tbb)

linserve_test(core_features_test
  SOURCES
    drift_test.cc
    evaluator_test.cc
    features_test.cc
    predict_test.cc
    public_test.cc
    sample_columns.cc
    table_test.cc
    tables_test.cc
    training_data_test.cc
  LIBRARIES linserve_core linserve_public)
