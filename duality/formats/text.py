"""From a path to text, whether the file is gzipped or not, and whatever its encoding."""

import gzip
import os
import re
import zlib
from pathlib import Path

from duality.errors import InputError

#: A file may hold, or expand to, this many bytes.
MAX_BYTES = 256 * 2**20
_CHUNK = 2**24

PathLike = str | os.PathLike[str]


def suffix(path: PathLike) -> str:
    """In lower case, and without any .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_bytes(path: PathLike, limit: int | None = None) -> bytes:
    limit = limit or MAX_BYTES
    try:
        with Path(path).open("rb") as file:
            is_gzip = file.peek(2)[:2] == b"\x1f\x8b"
            stream, data = gzip.GzipFile(fileobj=file) if is_gzip else file, bytearray()
            while len(data) <= limit and (chunk := stream.read(_CHUNK)):
                data += chunk
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path}: the gzip data is truncated or damaged") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    require_within_limit(path, len(data), limit)
    return bytes(data)


def require_within_limit(path: PathLike, size: int, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_BYTES):
        raise InputError(f"{path}: the contents are larger than the limit of {limit >> 20} MiB")


def read_text(path: PathLike) -> str:
    return decode(path, read_bytes(path))


def decode(path: PathLike, data: bytes) -> str:
    """With every line ending as a newline. A file of nothing but blanks is refused."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        from charset_normalizer import from_bytes

        text = str(from_bytes(data, cp_isolation=_ENCODINGS).best() or "\0").removeprefix("\ufeff")
    if "\0" in text:
        raise InputError(f"{path}: this is not a text file")
    text = (re.sub("\r+\n?", "\n", text) if "\r" in text else text).rstrip("\x1a")
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    return text


# On a file that is nearly all digits, a free guess lands on exotic code pages.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
