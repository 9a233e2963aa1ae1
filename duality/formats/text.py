"""From a path to bytes, text or JSON, whether the file is gzipped or not."""

import gzip
import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

from duality.errors import InputError

#: A file may hold, or expand to, this many bytes.
MAX_BYTES = 256 * 2**20
_CHUNK = 2**24
#: For a file with no byte-order mark. Latin-1 takes the five bytes that Windows-1252 lacks.
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")

PathLike = str | os.PathLike[str]


def suffix(path: PathLike) -> str:
    """The file's suffix in lower case, not counting any .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_bytes(path: PathLike, limit: int | None = None) -> bytes:
    """The file's contents, decompressed. `limit` is in bytes, and is MAX_BYTES by default."""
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
    """Refuse contents of more than `limit` bytes, or of more than MAX_BYTES."""
    if size > (limit := limit or MAX_BYTES):
        raise InputError(f"{path}: the contents are larger than the limit of {limit >> 20} MiB")


def read_text(path: PathLike) -> str:
    """The file's text, as `decode` gives it."""
    return decode(path, read_bytes(path))


def decode(path: PathLike, data: bytes) -> str:
    """A file's bytes as text, with every line ending a newline. A blank file is refused."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: this is not a text file, or is UTF-16 with no byte-order mark")
    # DOS ends a file with Ctrl-Z.
    text = re.sub("\r+\n?", "\n", text).rstrip("\x1a")
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    return text


def read_json(path: PathLike, limit: int | None = None, **options: Any) -> Any:
    """The file's JSON, parsed. `options` are for `json.loads`."""
    if not (data := read_bytes(path, limit)):
        raise InputError(f"{path}: the file is empty")
    try:
        return json.loads(data, **options)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not JSON, which must be UTF-8 or UTF-16") from None
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: {error}") from None
