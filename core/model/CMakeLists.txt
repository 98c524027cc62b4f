find_package(Boost 1.74 CONFIG REQUIRED)

linserve_library(linserve_model
  SOURCES
    coefficients.cc
    contributions.cc
    decision.cc
    distributions.cc
    drift_baseline.cc
    effects.cc
    error_plan.cc
    inference.cc
    intervals.cc
    link.cc
    model.cc
    predict.cc
    rating_table.cc
    read_responses.cc
    readout.cc
    reasons.cc
    roles.cc
    scores.cc
    scoring.cc
    uncertainty.cc
  PUBLIC linserve_features linserve_solve
  PRIVATE absl::time Boost::headers)
