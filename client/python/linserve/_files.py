"""The one way in which the package writes a file."""

import os
import stat
import uuid
from contextlib import suppress
from pathlib import Path

from linserve._settings import FilePath


def write_file(path: FilePath, content: bytes) -> None:
    """The name holds the old file or the whole new one, whatever fails and whenever.

    An old file's owner and mode stay, and a link is followed. A pipe or a device is written to.
    """
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if old is not None and not stat.S_ISREG(old.st_mode):
        Path(path).write_bytes(content)
        return
    if old is not None:
        os.close(os.open(path, os.O_WRONLY))  # Renaming would replace a read-only file too.
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        mode = 0o666 if old is None else 0o600
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            if old is not None and os.name == "posix":
                with suppress(PermissionError):  # Only root may give a file away.
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)
    _sync_folder(target.parent)


def _sync_folder(folder: Path) -> None:
    """Makes the new name last. Some systems cannot open or sync a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
