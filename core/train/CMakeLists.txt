linserve_library(linserve_train
  SOURCES
    absorbed_model.cc
    assembly.cc
    automatic_model.cc
    final_fit.cc
    hessians.cc
    later_rows.cc
    loss_parameter.cc
    new_levels.cc
    refits.cc
    term_spreads.cc
    train.cc
    update.cc
    update_record.cc
  PUBLIC linserve_drift linserve_eval linserve_revise linserve_search)
