linserve_library(linserve_linalg
  SOURCES
    cholesky.cc
    decompositions.cc
    design_matrix.cc
    factorization.cc
    gram.cc
    gram_kernel.cc
    kernels.cc
    laplacian_factor.cc
    level_kernels.cc
    moments.cc
    pair_numbers.cc
    parallel.cc
    pass.cc
    product_kernels.cc
    row_kernels.cc
    softmax_kernel.cc
    weighted_quantile.cc
  PUBLIC linserve_base Eigen3::Eigen
  PRIVATE hwy::hwy TBB::tbb)
# Double-double arithmetic needs each operation rounded as written, and predictions must not depend
# on whether the processor can fuse them.
target_compile_options(linserve_linalg PUBLIC -ffp-contract=off)
# The kernels keep vectors in arrays, which Arm's scalable vectors do not allow.
set_source_files_properties(gram_kernel.cc kernels.cc product_kernels.cc row_kernels.cc
  softmax_kernel.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS -O2
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
