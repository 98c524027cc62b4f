"""Waits until standard input closes, and then removes a folder and ends any server that it runs.

    python _keeper.py FOLDER [COMMAND...]

The kernel closes that pipe however its owner ends, even by SIGKILL. This is a program of its own,
and imports nothing of the package.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading


def _run(command: list[str]) -> None:
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def stop_with_the_owner() -> None:
        os.read(0, 1)
        server.kill()  # what it has acknowledged is on disk

    signal.signal(signal.SIGTERM, lambda *_: server.kill())
    threading.Thread(target=stop_with_the_owner, daemon=True).start()
    server.wait()


def main() -> None:
    folder, *command = sys.argv[1:]
    try:
        if command:
            _run(command)
        else:
            os.read(0, 1)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
