linserve_library(linserve_train
  SOURCES
    final_fit.cc
    refits.cc
    train.cc
  PUBLIC linserve_diagnose)
