linserve_library(linserve_diagnose
  SOURCES
    clusters.cc
    covariance.cc
    curve_gain.cc
    fit_statistics.cc
    fit_totals.cc
    fit_warnings.cc
    residual_quantiles.cc
    sandwich.cc
    spread.cc
    training_metrics.cc
    uncertainty.cc
  PUBLIC linserve_validate)
