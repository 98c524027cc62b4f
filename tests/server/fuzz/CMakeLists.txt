# A project of its own, because libFuzzer needs Clang and only the codec and the core are built. See
# scripts/fuzz.
cmake_minimum_required(VERSION 3.25)
project(linserve_server_fuzz VERSION 0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
include(${root}/cmake/targets.cmake)
find_package(absl CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)

include_directories(${root})
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=address,undefined,fuzzer)
# Generated code is left as it is, which saves much of the build.
add_subdirectory(${root}/proto proto EXCLUDE_FROM_ALL)
add_compile_options(-gline-tables-only -fsanitize=address,undefined,fuzzer-no-link
                    -fno-sanitize-recover=all)
add_subdirectory(${root}/core core EXCLUDE_FROM_ALL)
add_subdirectory(${root}/server server EXCLUDE_FROM_ALL)

foreach(subject model request)
  add_executable(fuzz_${subject} ${subject}_fuzzer.cc)
  target_link_libraries(fuzz_${subject} PRIVATE linserve_codec)
endforeach()
