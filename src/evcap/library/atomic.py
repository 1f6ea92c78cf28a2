"""Writing among the user's photos, where even a killed run must leave no scratch file."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path


def put(path: Path, data: bytes) -> None:
    """Create or replace a file whole. One that is there keeps its permissions, and a link to it holds."""
    path = path.resolve()
    if not path.exists() and _create_unnamed(path, data):
        return
    # The name is fixed, so that the run that follows a kill takes this file over.
    scratch = path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}.part")
    try:
        scratch.unlink(missing_ok=True)
        if not _create_unnamed(scratch, data, like=path):
            with scratch.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # a new file, or a volume without permissions
                shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def put_end(path: Path, offset: int, data: bytes) -> None:
    """Make `data` the end of the file from `offset`, in one write. If that fails, the old end is put back."""
    with path.open("r+b", buffering=0) as file:
        file.seek(offset)
        old = file.readall()
        file.seek(offset)
        try:
            while data:
                data = data[file.write(data) :]
            file.truncate()
            os.fsync(file.fileno())
        except BaseException:
            file.seek(offset)
            file.write(old)
            file.truncate()
            raise


def _create_unnamed(path: Path, data: bytes, like: Path | None = None) -> bool:
    """Linux can fill a file first and name it afterwards. False where the system or the volume cannot."""
    if not hasattr(os, "O_TMPFILE") or not Path("/proc/self/fd").is_dir():
        return False
    try:
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except OSError:
        return False
    with os.fdopen(descriptor, "wb") as file:
        file.write(data)
        file.flush()
        if like and like.exists():
            os.fchmod(descriptor, like.stat().st_mode)
        os.fsync(descriptor)
        # Only with a src_dir_fd does Python call linkat, which can follow the link in /proc.
        os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
    return True
