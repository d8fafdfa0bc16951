"""Drawing names in any script, with the fonts that are installed."""

import logging
import textwrap
import unicodedata
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

logger = logging.getLogger(__name__)

DEFAULT_FAMILY = "DejaVu Sans"  # Comes with matplotlib.
REGULAR_WEIGHT = 400
# Letters of a title that fit above one panel; CJK characters are twice as wide.
LINE_LENGTH = 24


def make_legible(label: Text) -> None:
    """Give a label the fonts that its characters need, and spell out those that none has."""
    if label.get_text().isascii():
        return
    lines = [spell_out(line) for line in label.get_text().split("\n")]
    needed = {font.name for char in "".join(lines) if (font := font_with(char))}
    label.set_fontfamily([*label.get_fontfamily(), *sorted(needed)])
    label.set_text("\n".join(map(_wrap, lines)))


def spell_out(text: str) -> str:
    r"""Write a character that no font has as `\u6905`, and a byte that is not UTF-8 as `\xe9`."""
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    text = unicodedata.normalize("NFC", text)  # macOS splits Korean syllables and accents.
    return "".join(char if font_with(char) else ascii(char)[1:-1] for char in text)


@cache
def font_with(char: str) -> FontEntry | None:
    """Find a font that can draw `char`, the default one if it can."""
    for search_system in (False, True):
        for font in _fonts(search_system):
            with suppress(OSError, RuntimeError):  # It was removed, or is damaged.
                if FT2Font(font.fname).get_char_index(ord(char)):
                    return font
    _advise_a_font()
    return None


@cache
def _fonts(search_system: bool) -> list[FontEntry]:
    """List upright fonts, the plainest first: the default family's, or else all."""
    manager = font_manager.fontManager
    if search_system:  # matplotlib's own list misses those installed since its first run.
        for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
            with suppress(OSError, RuntimeError):  # Bitmap fonts, for one.
                manager.addfont(path)
    # A last-resort font has a placeholder for every character.
    fonts = [f for f in manager.ttflist if "lastresort" not in f.name.replace(" ", "").lower()]
    fonts = [
        f for f in fonts if f.style == "normal" and (search_system or f.name == DEFAULT_FAMILY)
    ]
    return sorted(fonts, key=_plainness)


def _plainness(font: FontEntry) -> tuple[int, bool, str]:
    weight = int(font_manager.weight_dict.get(str(font.weight), font.weight))
    return abs(weight - REGULAR_WEIGHT), "Sans" not in font.name, font.fname


@cache
def _advise_a_font() -> None:
    logger.warning(
        "No installed font has some characters of a name, so pictures show their codes. "
        "For Chinese, Japanese and Korean, install Noto Sans CJK (fonts-noto-cjk)."
    )


def _wrap(line: str) -> str:
    is_wide = any(unicodedata.east_asian_width(char) in ("W", "F") for char in line)
    return textwrap.fill(line, LINE_LENGTH // 2 if is_wide else LINE_LENGTH)
