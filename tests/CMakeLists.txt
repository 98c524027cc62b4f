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

add_subdirectory(harness)
add_subdirectory(core)
add_subdirectory(server)
add_subdirectory(cli)
add_subdirectory(e2e)
