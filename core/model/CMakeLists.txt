find_package(Boost 1.74 CONFIG REQUIRED)

linserve_library(linserve_model
  SOURCES
    coefficients.cc
    contributions.cc
    decision.cc
    link.cc
    model.cc
    predict.cc
    scores.cc
    scoring.cc
    student_t.cc
  PUBLIC linserve_features linserve_solve
  PRIVATE Boost::headers)
