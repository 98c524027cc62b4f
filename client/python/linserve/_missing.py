# Written by client/python/generate.py. Do not edit.
MISSING_SPELLINGS = [
    "",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "NaN",
    "nan",
    "NaT",
    "null",
    "Null",
    "NULL",
    "\\N",
    "?",
]
