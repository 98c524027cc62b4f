linserve_library(linserve_distributed
  SOURCES
    automatic_fit.cc
    cluster.cc
    coordinator.cc
    pass.cc
    read_survey.cc
    remote_design.cc
    remote_fit.cc
    remote_rows.cc
    sum_rows.cc
    survey.cc
  PUBLIC linserve_train
  PRIVATE absl::time)
