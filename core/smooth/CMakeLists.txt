linserve_library(linserve_smooth
  SOURCES
    additive_fit.cc
    evidence.cc
    linear_term.cc
    marginal_basis.cc
    row_loss.cc
    table_term.cc
    working_rows.cc
  PUBLIC linserve_loss linserve_features linserve_solve)
