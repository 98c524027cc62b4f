"""Runs in the peer's own environment: FOLDER DAYS RATE. Prints the seconds of each day's pass.

Each pass resumes from the day before, and its model then scores the next day into FOLDER/N.scores.
"""

import sys
import time

from vowpalwabbit import Workspace


def main(folder: str, days: str, rate: str) -> None:
    model = f"{folder}/model.vw"
    for day in range(int(days) - 1):
        start = time.perf_counter()
        learn = ["-d", f"{folder}/{day}.vw", "--loss_function", "logistic", "-l", rate, "-f", model]
        Workspace(arg_list=["--quiet", *learn, *(["-i", model] if day else [])]).finish()
        print(time.perf_counter() - start)
        score = ["-t", "-d", f"{folder}/{day + 1}.vw", "-p", f"{folder}/{day + 1}.scores"]
        Workspace(arg_list=["--quiet", "-i", model, *score]).finish()


main(*sys.argv[1:])
