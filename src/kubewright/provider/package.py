"""This folder as a Lambda package."""

from __future__ import annotations

import io
import zipfile
from functools import cache
from pathlib import Path

MODULE = "provider"


@cache
def package() -> bytes:
    """The same bytes on every machine: no time, owner or line end of this one, and no zlib's choices."""
    here = Path(__file__)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for name in sorted(path.name for path in here.parent.glob("*.py") if path != here):
            entry = zipfile.ZipInfo(f"{MODULE}/{name}")
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            files.writestr(entry, here.with_name(name).read_text(encoding="utf-8"))
    return archive.getvalue()
