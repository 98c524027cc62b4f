linserve_library(linserve_design
  SOURCES
    design.cc
    design_memory.cc
    job.cc
    orderings.cc
    progress_meter.cc
    row_errors.cc
  PUBLIC linserve_prepare)
