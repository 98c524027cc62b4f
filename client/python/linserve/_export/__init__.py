"""Writes a model for other engines.

`formula` describes a model as arithmetic on one row, in the few operations of `nodes`. `graph`
translates those to ONNX, and `sql` to SQL. A new feature map or link changes only the description.
"""
