linserve_library(linserve_loss
  SOURCES
    bounded_slope.cc
    constant_model.cc
    family.cc
    logistic.cc
    loss.cc
    margin.cc
    softmax.cc
    squared.cc
    tweedie.cc
  PUBLIC linserve_linalg)
