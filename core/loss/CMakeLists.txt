linserve_library(linserve_loss
  SOURCES
    binomial.cc
    bounded_slope.cc
    constant_model.cc
    family.cc
    logistic.cc
    loss.cc
    margin.cc
    negative_binomial.cc
    rescaled.cc
    softmax.cc
    squared.cc
    tweedie.cc
  PUBLIC linserve_linalg)
