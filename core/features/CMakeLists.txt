pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
# Snowball ships no package file.
find_path(STEMMER_INCLUDE_DIR libstemmer.h REQUIRED)
find_library(STEMMER_LIBRARY stemmer REQUIRED)

linserve_library(linserve_features
  SOURCES
    axis.cc
    bag_of_words.cc
    category.cc
    derived.cc
    feature_map.cc
    feature_set.cc
    gaussian.cc
    grid.cc
    map_fitter.cc
    means.cc
    numbers.cc
    polynomial.cc
    quantile_sketch.cc
    regrid.cc
    table_specs.cc
    table_summary.cc
    tables.cc
    timestamp.cc
    tokenizer.cc
    vectors.cc
    vocabulary.cc
    word_vectors.cc
  PUBLIC linserve_data linserve_linalg
  PRIVATE absl::flat_hash_map absl::strings PkgConfig::utf8proc ${STEMMER_LIBRARY})
target_include_directories(linserve_features SYSTEM PRIVATE ${STEMMER_INCLUDE_DIR})
