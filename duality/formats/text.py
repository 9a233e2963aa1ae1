"""Read a file as bytes, text or JSON, decompressing it if needed."""

import bz2
import gzip
import json
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from duality.runtime.errors import InputError

#: A file may hold, or expand to, this many bytes.
MAX_BYTES = 256 * 2**20
MAX_LINES = 10_000_000
_CHUNK = 2**24
#: For a file with no byte-order mark. Latin-1 takes the five bytes that Windows-1252 lacks.
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")
#: What a compressed file starts with, and what opens it.
_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}

PathLike = str | os.PathLike[str]


def suffix(path: PathLike) -> str:
    """Return the file's suffix in lower case, not counting any .gz, .bz2 or .xz."""
    name = re.sub(r"\.(gz|bz2|xz)$", "", Path(path).name.lower())
    return ".mof.json" if name.endswith(".mof.json") else Path(name).suffix


def read_bytes(path: PathLike, limit: int | None = None) -> bytes:
    """Return the file's contents, decompressed.

    `limit` is in bytes, and is MAX_BYTES by default.
    """
    limit = limit or MAX_BYTES
    try:
        with Path(path).open("rb") as file:
            start, data = file.peek(10), bytearray()
            openers = (opener for mark, opener in _COMPRESSED.items() if start.startswith(mark))
            stream = opener(file) if (opener := next(openers, None)) else file
            while len(data) <= limit and (chunk := stream.read(_CHUNK)):
                data += chunk
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or "the compressed data is truncated or damaged"
        raise InputError(f"{path}: {cause}") from None
    require_within_limit(path, len(data), limit)
    return bytes(data)


def require_within_limit(path: PathLike, size: int, limit: int | None = None) -> None:
    """Refuse contents of more than `limit` bytes, or of more than MAX_BYTES."""
    if size > (limit := limit or MAX_BYTES):
        raise InputError(f"{path}: the contents are larger than the limit of {limit >> 20} MiB")


def read_text(path: PathLike) -> str:
    """Return the file's text, as `decode` gives it."""
    return decode(path, read_bytes(path))


def decode(path: PathLike, data: bytes) -> str:
    """Decode a file's bytes as text, with every line ending a newline. A blank file is refused."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: this is not a text file, or is UTF-16 with no byte-order mark")
    if max(text.count("\n"), text.count("\r") // 2) > MAX_LINES:
        raise InputError(f"{path}: the file has more than the limit of {MAX_LINES:,} lines")
    # DOS ends a file with Ctrl-Z.
    text = (re.sub("\r+\n?", "\n", text) if "\r" in text else text).rstrip("\x1a")
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty")
    return text


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, without holding them all at once."""

    def pieces(start: int = 0) -> Iterator[list[str]]:
        while (end := text.find("\n", start + _CHUNK // 16)) >= 0:
            yield text[start:end].split("\n")
            start = end + 1
        yield text[start:].split("\n")

    return enumerate(chain.from_iterable(pieces()), start=1)


def read_json(path: PathLike, limit: int | None = None, **options: Any) -> Any:
    """Return the file's JSON, parsed. `options` are for `json.loads`."""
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
