linserve_library(linserve_diagnose
  SOURCES
    covariance.cc
    curve_gain.cc
    fit_statistics.cc
    fit_totals.cc
    fit_warnings.cc
    residual_quantiles.cc
    training_metrics.cc
    uncertainty.cc
  PUBLIC linserve_validate)
