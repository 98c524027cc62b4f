linserve_library(linserve_harness
  SOURCES files.cc process.cc test_server.cc
  PUBLIC GTest::gtest)
target_compile_options(linserve_harness PRIVATE -O0)
