linserve_library(linserve_eval
  SOURCES
    classification_tally.cc
    classifier_evaluation.cc
    evaluator.cc
    ranking.cc
    regression_evaluation.cc
    regression_tally.cc
    sorted_tallies.cc
  PUBLIC linserve_model)
