"""Runs a private server until standard input closes, and then removes the server's folder.

    python _keeper.py FOLDER COMMAND...

The kernel closes that pipe however its owner ends, even by SIGKILL. This is a program of its own,
and imports nothing of the package.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading


def main() -> None:
    folder, *command = sys.argv[1:]
    try:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL)

        def stop_with_the_owner() -> None:
            os.read(0, 1)
            server.kill()  # what it has acknowledged is on disk

        signal.signal(signal.SIGTERM, lambda *_: server.kill())
        threading.Thread(target=stop_with_the_owner, daemon=True).start()
        server.wait()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
