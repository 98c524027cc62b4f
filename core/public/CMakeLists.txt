# liblinserve.so holds the whole core, so its users need none of the core's dependencies to compile.
add_library(linserve_public SHARED linserve.cc)
linserve_configure(linserve_public)
target_include_directories(linserve_public PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_features(linserve_public INTERFACE cxx_std_17)
target_link_libraries(linserve_public PRIVATE linserve_core)
target_link_options(linserve_public PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(linserve_public PROPERTIES
  OUTPUT_NAME linserve
  EXPORT_NAME linserve
  VERSION ${PROJECT_VERSION}
  SOVERSION 0  # Raise it with any change to the layout of a type in linserve.h.
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
