find_package(Eigen3 3.4 CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

# Tests train real models, so the core is optimised in the dev preset too.
add_compile_options($<$<CONFIG:Dev>:-O1>)

# Otherwise a matrix of zeros comes from calloc. Adding to one then faults each page twice, and the
# second fault interrupts every other core.
add_compile_options(-fno-builtin-malloc)

linserve_library(linserve_base
  SOURCES base/fault.cc base/memory_ledger.cc
  PUBLIC absl::status absl::statusor fmt::fmt
  PRIVATE absl::cord absl::strings)

# Each layer links only to those above it in this list.
add_subdirectory(data)
add_subdirectory(linalg)
add_subdirectory(loss)
add_subdirectory(features)
add_subdirectory(solve)
add_subdirectory(smooth)
add_subdirectory(model)
add_subdirectory(eval)
add_subdirectory(drift)
add_subdirectory(prepare)
add_subdirectory(design)
add_subdirectory(validate)
add_subdirectory(diagnose)
add_subdirectory(search)
add_subdirectory(revise)
add_subdirectory(train)
add_subdirectory(distributed)

add_library(linserve_core INTERFACE)
target_link_libraries(linserve_core INTERFACE linserve_distributed)

add_subdirectory(public)
