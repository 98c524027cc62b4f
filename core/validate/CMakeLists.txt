linserve_library(linserve_validate
  SOURCES
    calibration.cc
    folds.cc
    lambda_path.cc
    repeats.cc
    search.cc
    validator.cc
  PUBLIC linserve_design)
