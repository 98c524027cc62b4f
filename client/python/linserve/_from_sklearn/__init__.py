"""Imports a fitted scikit-learn model.

`estimators` takes it apart, and `steps` follows each input through its transformers, in the
arithmetic of `terms`. `document` writes the result in the JSON form of docs/json-models.md, and
`proof` has the server and scikit-learn predict the same rows.
"""
