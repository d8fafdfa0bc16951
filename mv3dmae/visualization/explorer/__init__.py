"""The page that `explore` writes: one file, with its scripts, data and thumbnails inside."""

import base64
import hashlib
import io
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from PIL import Image

from mv3dmae.fileio.outputs import SIGNATURE

FOLDER = Path(__file__).parent
THUMBNAIL = 80
# Thumbnails are packed in squares of so many to a side, which a browser decodes as it needs them.
SHEET_SIDE = 12


def explorer_page(data: dict[str, Any], thumbnails: Sequence[np.ndarray]) -> bytes:
    """Return the page for `explorer.js`'s `data` and 8-bit thumbnails (S, S, 3)."""
    each = SHEET_SIDE**2
    sheets = [_sheet(thumbnails[start : start + each]) for start in range(0, len(thumbnails), each)]
    content = data | {"sheets": sheets, "sheetSide": SHEET_SIDE, "thumbnail": THUMBNAIL}
    library = f"/* {_read('d3.LICENSE')} */\n{_read('d3.min.js')}"
    scripts = {"library": library, "script": _read("explorer.js")}
    hashes = (_base64(hashlib.sha256(text.encode()).digest()) for text in scripts.values())
    page = Template(_read("explorer.html")).substitute(
        scripts,
        signature=SIGNATURE,
        # The page may run only these two scripts, and reach nothing outside itself.
        allowed=" ".join(f"'sha256-{digest}'" for digest in hashes),
        style=_read("explorer.css"),
        # With no "<", no file's name can end the element that holds it.
        data=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode()


def _sheet(thumbnails: Sequence[np.ndarray]) -> str:
    sheet = Image.new("RGB", (SHEET_SIDE * THUMBNAIL,) * 2, "white")
    for number, thumbnail in enumerate(thumbnails):
        row, column = divmod(number, SHEET_SIDE)
        sheet.paste(Image.fromarray(thumbnail), (column * THUMBNAIL, row * THUMBNAIL))
    sheet.save(file := io.BytesIO(), "WEBP", quality=70)
    return _base64(file.getvalue())


def _read(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
