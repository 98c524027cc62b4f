linserve_library(linserve_design
  SOURCES
    design.cc
    job.cc
    orderings.cc
    row_errors.cc
  PUBLIC linserve_prepare)
