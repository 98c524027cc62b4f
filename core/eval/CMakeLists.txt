linserve_library(linserve_eval
  SOURCES
    balance.cc
    classification_tally.cc
    classifier_evaluation.cc
    comparator.cc
    effect_changes.cc
    evaluator.cc
    overlap.cc
    ranking.cc
    regression_evaluation.cc
    regression_tally.cc
    row_sampling.cc
    sampling.cc
    segments.cc
    sorted_tallies.cc
  PUBLIC linserve_model)
