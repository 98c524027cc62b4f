linserve_library(linserve_search
  SOURCES
    choose_terms.cc
    layout.cc
    search_memory.cc
    table_model.cc
    term_maker.cc
    term_search.cc
  PUBLIC linserve_diagnose linserve_smooth)
