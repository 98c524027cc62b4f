linserve_library(linserve_diagnose
  SOURCES
    fit_warnings.cc
    training_metrics.cc
    uncertainty.cc
  PUBLIC linserve_validate)
