# The lasso's peer. bench/run makes this under build/envs/glmnet.
channels:
  - conda-forge
dependencies:
  - r-glmnet
