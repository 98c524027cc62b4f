linserve_library(linserve_train
  SOURCES
    calibration.cc
    check_spec.cc
    design.cc
    fit_warnings.cc
    job.cc
    lambda_path.cc
    row_errors.cc
    search.cc
    train.cc
    training_metrics.cc
    uncertainty.cc
    validator.cc
  PUBLIC linserve_eval)
