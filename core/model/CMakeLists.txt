linserve_library(linserve_model
  SOURCES
    link.cc
    scores.cc
  PUBLIC linserve_features linserve_solve)
