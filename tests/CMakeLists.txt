find_package(GTest CONFIG REQUIRED)

set(LINSERVE_DATA_DIR ${PROJECT_SOURCE_DIR}/../shared/data
    CACHE PATH "Public reference data. Tests that need it skip where it is absent.")

# linserve_test(NAME SOURCES file... LIBRARIES dependency...): one GoogleTest program.
function(linserve_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  linserve_configure(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Test code gains nothing from the optimiser, and compiles in half the time without it.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "LINSERVE_TEST_SOURCE=${PROJECT_SOURCE_DIR};LINSERVE_TEST_DATA=${LINSERVE_DATA_DIR};LINSERVE_TEST_BIN=${PROJECT_BINARY_DIR}/bin")
  if("$ENV{LINSERVE_TEST_NO_SKIPS}")
    set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "  SKIPPED ")
  endif()
endfunction()

# linserve_fuzzer(NAME SOURCE file LIBRARIES dependency... [DEFINITIONS macro...]): the libFuzzer
# program fuzz_NAME, in the presets address and fuzz. Only the second guides it by coverage.
function(linserve_fuzzer name)
  if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize=address)
    return()
  endif()
  cmake_parse_arguments(arg "" "SOURCE" "LIBRARIES;DEFINITIONS" ${ARGN})
  add_executable(fuzz_${name} ${arg_SOURCE})
  linserve_configure(fuzz_${name})
  target_compile_definitions(fuzz_${name} PRIVATE ${arg_DEFINITIONS})
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE ${arg_LIBRARIES} -fsanitize=fuzzer)
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=200)
endfunction()

add_subdirectory(harness)
add_subdirectory(core)
add_subdirectory(server)
add_subdirectory(cli)
add_subdirectory(e2e)
