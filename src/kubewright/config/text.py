"""Bytes to text, however an editor or a shell saved them."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from kubewright.errors import Finding, InvalidConfig, Location

MAX_BYTES = 5_000_000
STDIN = "<stdin>"


def refusal(id: str, message: str, fix: str, location: Location | None) -> InvalidConfig:
    """A fault that leaves nothing more to read."""
    return InvalidConfig([Finding(id, "error", "", message, fix, location)])


def refuse_if_too_large(size: int, file: str) -> None:
    if size > MAX_BYTES:
        raise refusal(
            "file-too-large", "The file is over 5 MB.", "Is it the right file?", Location(file, 1, 1)
        )


def read_bytes(file: str) -> bytes:
    """A file's content, read no further than it takes to see that it is too large."""
    try:
        if file == STDIN:
            return sys.stdin.buffer.read(MAX_BYTES + 1)
        with Path(file).open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        message, fix = f"{file} does not exist.", "Name your file with -f, or write one with: kubewright init"
    except IsADirectoryError:
        message, fix = f"{file} is a folder.", "Name one file."
    except (OSError, ValueError) as error:
        message = f"{file} cannot be read: {getattr(error, 'strerror', None) or error}."
        fix = "Check its path and permissions."
    raise refusal("unreadable-file", message, fix, None)


def decode(content: bytes, file: str) -> tuple[str, list[Finding]]:
    """The text, and a warning if its encoding had to be guessed."""
    refuse_if_too_large(len(content), file)
    encoding = json.detect_encoding(content)
    try:
        return content.decode(encoding), []
    except UnicodeDecodeError as error:
        place = Location(file, content.count(b"\n", 0, error.start) + 1, 1)
    if encoding == "utf-8":
        try:
            text = content.decode("cp1252")
        except UnicodeDecodeError:
            pass
        else:
            message = "The file is not UTF-8, and was read as Windows-1252."
            return text, [Finding("guessed-encoding", "warning", "", message, "Save it as UTF-8.", place)]
    raise refusal("invalid-encoding", "The file is not UTF-8 or UTF-16 text.", "Save it as UTF-8.", place)
