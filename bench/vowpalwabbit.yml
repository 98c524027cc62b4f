# The peer of updates. bench/run makes this under build/envs/vowpalwabbit.
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - vowpalwabbit
  - setuptools<81  # for pkg_resources, which it imports
