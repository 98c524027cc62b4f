# The peers in R, for the benchmark and tests/python/from_r. bench/run makes this under build/envs/r.
channels:
  - conda-forge
dependencies:
  - r-fixest
  - r-glmnet
  - r-mass
  - r-mgcv
  - r-sandwich
