"""Replace a file's contents, and change nothing else about it.

Usually a draft is written beside the file, given its mode, owner and attributes, and renamed over
it, so that a reader sees all of the old contents or all of the new. Where a draft cannot stand in
for the file, the file is overwritten in place. Every failure is an OSError.
"""

import errno
import os
import stat
import time
import uuid
from contextlib import suppress
from pathlib import Path

#: A named pipe is refused if nothing has opened it for reading after this many seconds.
_PATIENCE = 5.0
#: What a new file gets, less the umask.
_DEFAULT_MODE = 0o666


def require_replaceable(path: Path) -> os.stat_result | None:
    """Raise unless the file may be written. Return its status, or None if it does not exist."""
    try:
        status = path.stat()
    except FileNotFoundError:
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir():
            raise OSError(errno.ENOENT, f"there is no folder {folder}") from None
        if not os.access(folder, os.W_OK):
            raise OSError(errno.EACCES, f"the folder {folder} is read-only") from None
        return None
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, "it is a folder")
    if not (stat.S_ISREG(status.st_mode) or _is_stream(status)):
        raise OSError(errno.EINVAL, "it is not a file")
    # The system lets root write anything, so the owner's permission is taken for root's.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    if not os.access(path, os.W_OK) or (is_root and not status.st_mode & stat.S_IWUSR):
        raise OSError(errno.EACCES, "it is read-only")
    return status


def replace_contents(path: Path, data: bytes, like: Path | None = None) -> None:
    """Write the file, through any symbolic link. A new one is no more open than the file `like`."""
    old, target = require_replaceable(path), Path(os.path.realpath(path))
    if old is None:
        mode = like.stat().st_mode if like is not None and like.exists() else _DEFAULT_MODE
        _replace_by_draft(target, data, mode & _DEFAULT_MODE, None)
    elif _is_stream(old):
        _stream(path, data)
    else:
        may_rename = old.st_nlink == 1 and os.access(target.parent, os.W_OK)
        if not (may_rename and _replace_by_draft(target, data, old.st_mode & 0o600, old)):
            _overwrite(path, data)


def _is_stream(status: os.stat_result) -> bool:
    return stat.S_ISFIFO(status.st_mode) or stat.S_ISCHR(status.st_mode)


def _replace_by_draft(target: Path, data: bytes, mode: int, old: os.stat_result | None) -> bool:
    """Rename a draft, made with this mode, to the target. Return False if it cannot stand in."""
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old is not None and not _make_alike(draft, target, old):
                return False
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        # A file that is mounted on its own, as in a container, cannot be renamed over.
        if old is None or error.errno != errno.EBUSY:
            raise
        return False
    finally:
        draft.unlink(missing_ok=True)
    return True


def _make_alike(draft: Path, target: Path, old: os.stat_result) -> bool:
    """Give the draft the target's owner, access lists and mode. Return whether that was allowed."""
    try:
        new = draft.stat()
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
        wanted, inherited = _attributes(target), _attributes(draft)
        for name in inherited.keys() - wanted.keys():
            os.removexattr(draft, name)
        for name, value in wanted.items() - inherited.items():
            os.setxattr(draft, name, value)
        draft.chmod(stat.S_IMODE(old.st_mode))
    except OSError:
        return False
    return True


def _attributes(path: Path) -> dict[str, bytes]:
    """Return the extended attributes, among which Linux keeps access lists."""
    names: list[str] = []
    with suppress(AttributeError, OSError):
        names = os.listxattr(path)
    return {name: os.getxattr(path, name) for name in names}


def _overwrite(path: Path, data: bytes) -> None:
    """Write in place. If that fails or is interrupted, put the old contents back."""
    old = path.read_bytes()
    try:
        _write_from_start(path, data)
    except BaseException:
        _write_from_start(path, old)
        raise


def _write_from_start(path: Path, data: bytes) -> None:
    # Truncating last keeps the room that the old contents would need on a full disk.
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def _stream(path: Path, data: bytes) -> None:
    """Write to a named pipe or a device, without waiting forever for a reader."""
    end = time.monotonic() + _PATIENCE
    while True:
        try:
            descriptor = os.open(path, os.O_WRONLY | getattr(os, "O_NONBLOCK", 0))
            break
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            if time.monotonic() > end:
                raise OSError(errno.ENXIO, "nothing is reading from it") from None
            time.sleep(0.02)
    with os.fdopen(descriptor, "wb") as file:
        if hasattr(os, "O_NONBLOCK"):
            os.set_blocking(descriptor, True)
        file.write(data)
