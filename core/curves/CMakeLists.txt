linserve_library(linserve_curves
  SOURCES
    additive_fit.cc
    choose_terms.cc
    evidence.cc
    layout.cc
    linear_term.cc
    search_memory.cc
    side.cc
    table_model.cc
    table_term.cc
    term_maker.cc
    term_search.cc
    working_rows.cc
  PUBLIC linserve_diagnose)
