linserve_library(linserve_loss
  SOURCES
    logistic.cc
    loss.cc
    margin.cc
    softmax.cc
    squared.cc
  PUBLIC linserve_linalg)
