version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  # The Open Inference Protocol fixes these names.
  ignore:
    - inference
breaking:
  use:
    - FILE
