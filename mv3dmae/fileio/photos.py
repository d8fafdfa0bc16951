"""Photos, and the table that labels them."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from mv3dmae.errors import InputError, first_line, suggest

PHOTO_SIZE = 224
PHOTO_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".jfif",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
)


def find_photos(paths: Iterable[Path]) -> list[Path]:
    """Keep files as they are, and replace each folder with the photos anywhere below it."""
    photos: list[Path] = []
    for path in paths:
        if not path.is_dir():
            photos.append(path)
            continue
        below = (file for file in path.rglob("*") if file.suffix.lower() in PHOTO_SUFFIXES)
        photos += sorted(file for file in below if not file.name.startswith("."))
    return photos


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not a readable photo ({first_line(error)}).") from error


def check_photo(path: Path) -> None:
    """Raise an `InputError` unless the file has a photo's header."""
    with _opened(path):
        pass


def open_photo(path: Path) -> Image.Image:
    """Return the photo upright and in RGB, with white behind any transparency."""
    with _opened(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I"):  # Converting 16-bit grey would clip it, not scale it.
            image = Image.fromarray((np.asarray(image) // 257).astype(np.uint8))
        image = image.convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return on_white.convert("RGB")


def read_photo(path: Path, size: int) -> np.ndarray:
    """Return the photo's central square as (size, size, 3) floats from 0 to 1."""
    return np.asarray(ImageOps.fit(open_photo(path), (size, size)), np.float32) / 255


def read_photo_labels(table: Path, classes: Sequence[str]) -> dict[Path, int]:
    """Read a CSV table whose rows start with a photo's path and end with its class.

    Paths are relative to the table. Titles, headers and rows with no class are passed over.
    """
    text = table.read_text(encoding="utf-8-sig", errors="replace")
    by_name = {name.lower(): label for label, name in enumerate(classes)}
    labels = {}
    rows = list(csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.count)))
    # Spreadsheets pad their rows with empty columns.
    width = max((i + 1 for row in rows for i, cell in enumerate(row) if cell.strip()), default=0)
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row[:width]]
        if len(cells) < 2 or not cells[-1]:
            continue
        if cells[-1].lower() not in by_name and not cells[0].lower().endswith(PHOTO_SUFFIXES):
            continue
        if cells[-1].lower() not in by_name:
            hint = suggest(cells[-1], classes)
            raise InputError(f"{table}, row {number}: no class '{cells[-1]}'. {hint}")
        labels[table.parent / cells[0].replace("\\", "/")] = by_name[cells[-1].lower()]
    if not labels:
        raise InputError(f"{table}: no row starts with a photo's path and ends with a class.")
    return labels
