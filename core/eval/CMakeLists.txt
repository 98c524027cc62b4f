linserve_library(linserve_eval
  SOURCES
    classification_tally.cc
    evaluator.cc
    ranking.cc
    regression_tally.cc
  PUBLIC linserve_model)
