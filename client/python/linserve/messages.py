"""The messages and enums of the API, such as ModelInfo and TASK_REGRESSION.

The files in proto/linserve/v1 describe them. A field named `lambda` can be read as `lambda_`.
"""

from linserve._descriptors import DEFINITIONS as _DEFINITIONS

globals().update(_DEFINITIONS)
