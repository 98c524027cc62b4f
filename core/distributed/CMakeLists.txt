linserve_library(linserve_distributed
  SOURCES
    cluster.cc
    coordinator.cc
    pass.cc
    remote_design.cc
    remote_rows.cc
    row_hash.cc
    stand_in.cc
    sum_rows.cc
    survey.cc
  PUBLIC linserve_train)
