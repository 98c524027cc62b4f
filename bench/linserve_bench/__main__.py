"""Runs the parts that the command line names, or all of them."""

import argparse
import os
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

from . import (
    clock,
    curves,
    drift,
    files,
    footprint,
    inference,
    lasso,
    live,
    serving,
    spark,
    teams,
    training,
    updates,
)
from .cases import CASES
from .settings import Settings


def main() -> None:
    parts = [
        *CASES,
        "clock",
        *lasso.PARTS,
        *inference.PARTS,
        *curves.PARTS,
        "serving",
        "drift",
        "teams",
        "live",
        "updates",
        "footprint",
        "files",
        "spark",
    ]
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=" ".join(parts))
    parser.add_argument("--quick", action="store_true", help="tiny sizes: checks, but no figures")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="public data")
    parser.add_argument("--bin", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")

    warnings.simplefilter("ignore")  # peers warn at the loose tolerances that are tried first
    peers = ", ".join(
        f"{p} {version(p)}"
        for p in ("scikit-learn", "glum", "lightgbm", "interpret-core", "onnxruntime", "pyspark")
    )
    print(f"{len(os.sched_getaffinity(0))} cores; {peers}")
    if args.quick:
        print("Quick mode checks the answers. Its timings mean nothing.")
        parts.remove("spark")  # MLlib takes minutes at any size
    with tempfile.TemporaryDirectory() as scratch:
        repeats = 1 if args.quick else args.repeats
        settings = Settings(args.bin.resolve(), args.data, Path(scratch), args.quick, repeats)
        for part in args.parts or parts:
            if part == "serving":
                serving.run(settings)
            elif part == "drift":
                drift.run(settings)
            elif part == "teams":
                teams.run(settings)
            elif part == "live":
                live.run(settings)
            elif part == "updates":
                updates.run(settings)
            elif part == "clock":
                clock.run(settings)
            elif part in lasso.PARTS:
                lasso.run(part, settings)
            elif part in inference.PARTS:
                inference.run(part, settings)
            elif part in curves.PARTS:
                curves.run(part, settings)
            elif part == "footprint":
                footprint.run(settings)
            elif part == "files":
                files.run(settings)
            elif part == "spark":
                spark.run(settings)
            else:
                training.run(part, settings)


main()
