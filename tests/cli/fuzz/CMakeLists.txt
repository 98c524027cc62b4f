# A project of its own, because libFuzzer needs Clang and only the readers are built. See
# scripts/fuzz.
cmake_minimum_required(VERSION 3.25)
project(linserve_fuzz LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
include(${root}/cmake/targets.cmake)
find_package(absl CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)

include_directories(${root})
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link
                    -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined,fuzzer)
add_subdirectory(${root}/client/cli/read read)

foreach(format csv jsonl libsvm)
  add_executable(fuzz_${format} table_fuzzer.cc)
  target_link_libraries(fuzz_${format} PRIVATE linserve_cli_read)
endforeach()
target_compile_definitions(fuzz_csv PRIVATE FUZZED_FORMAT=kCsv)
target_compile_definitions(fuzz_jsonl PRIVATE FUZZED_FORMAT=kJsonLines)
target_compile_definitions(fuzz_libsvm PRIVATE FUZZED_FORMAT=kLibsvm)

add_executable(fuzz_vectors word_vector_fuzzer.cc)
target_link_libraries(fuzz_vectors PRIVATE linserve_cli_read)
