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
  # What the package reads from and writes for, and what runs the notebook
  - ipykernel
  - matplotlib-base
  - nbclient
  - onnx
  - polars
  - python-duckdb
  # The examples in other languages
  - grpcurl
  # linserve.spark
  - openjdk=17
  - pyspark=4.1
  # The peers of the tests and the benchmark
  - glum
  - interpret-core
  - lightgbm
  - onnxruntime
  - pyarrow
  - skl2onnx
  - statsmodels
  # scripts/lint
  - mypy
  - pandas-stubs
  - ruff
  - types-protobuf
