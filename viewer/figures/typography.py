"""Text measurement and line wrapping. Font sizes are in points, and lengths in inches."""

from functools import lru_cache
from itertools import batched

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

FONT_FAMILY = "DejaVu Sans"
FONT_SIZE = 7.0
SMALL_FONT_SIZE = 6.0  # tick labels and text over images
POINTS_PER_INCH = 72
LINE_HEIGHT_PER_POINT = 1.3 / POINTS_PER_INCH


@lru_cache(4096)
def measure_text_width(text: str, font_size: float = FONT_SIZE, bold: bool = False) -> float:
    """Return the width of `text` plus 3%, which allows for differences between renderers."""
    font = FontProperties(family=FONT_FAMILY, size=font_size, weight="bold" if bold else "normal")
    width, _, _ = text_to_path.get_text_width_height_descent(text, font, False)
    return 1.03 * width / POINTS_PER_INCH


def _split_word(word: str, max_width: float, font_size: float, bold: bool) -> list[str]:
    """Split `word` into chunks of equal length, shortening them until the first fits."""
    chunks = [word]
    while measure_text_width(chunks[0], font_size, bold) > max_width and len(chunks[0]) > 1:
        chunk_length = len(chunks[0]) * 2 // 3
        chunks = ["".join(chunk) for chunk in batched(word, chunk_length, strict=False)]
    return chunks


def wrap_text(
    text: str, max_width: float, font_size: float = FONT_SIZE, bold: bool = False
) -> list[str]:
    """Wrap `text` into lines of `max_width`. Unprintable characters count as spaces."""
    lines: list[str] = []
    line_width, space_width = 0.0, font_size / POINTS_PER_INCH * 0.36
    printable_text = "".join(character if character.isprintable() else " " for character in text)
    for word in printable_text.split():
        for chunk in _split_word(word, max_width, font_size, bold):
            chunk_width = measure_text_width(chunk, font_size, bold)
            line_width += space_width + chunk_width
            if line_width > max_width or not lines:
                lines.append(chunk)
                line_width = chunk_width
            else:
                lines[-1] += f" {chunk}"
    return lines
