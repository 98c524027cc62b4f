linserve_library(linserve_train
  SOURCES
    curves_fit.cc
    final_fit.cc
    refits.cc
    train.cc
  PUBLIC linserve_curves linserve_drift linserve_eval)
