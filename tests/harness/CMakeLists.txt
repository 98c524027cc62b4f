linserve_library(linserve_harness
  SOURCES files.cc postgres.cc process.cc test_server.cc
  PUBLIC GTest::gtest)
target_compile_options(linserve_harness PRIVATE -O0)
