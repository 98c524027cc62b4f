linserve_library(linserve_validate
  SOURCES
    calibration.cc
    fold_grams.cc
    folds.cc
    lambda_path.cc
    repeats.cc
    search.cc
    validator.cc
  PUBLIC linserve_design)
