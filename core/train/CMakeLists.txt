linserve_library(linserve_train
  SOURCES
    curves_fit.cc
    final_fit.cc
    hessians.cc
    new_levels.cc
    refits.cc
    train.cc
    update.cc
    update_record.cc
  PUBLIC linserve_curves linserve_drift linserve_eval)
