# Current Python libraries and tools, from conda-forge. scripts/install-environment makes this
# under build/envs/python.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - setuptools
  # The Python package and its tests
  - grpcio
  - numpy
  - pandas
  - protobuf
  - pyarrow-core
  - libparquet
  - pytest
  - scikit-learn
  - scipy
  # The examples in other languages
  - grpcurl
  # linserve.spark
  - openjdk=17
  - pyspark=4.1
  # The benchmark's peers
  - glum
  - onnxruntime
  - pyarrow
  - skl2onnx
  # scripts/lint
  - mypy
  - pandas-stubs
  - ruff
  - types-protobuf
