"""Writes a model for other engines.

`formula` describes a model as arithmetic on one row, in the few operations of `nodes`. `graph`
translates those to ONNX, and `sql` to SQL. A new feature map or link changes only the description.

`graph_cells` and `sql_cells` read the row's cells. Each reads a cell as linserve does or marks it
as unreadable, and then the row gets no prediction.
"""
