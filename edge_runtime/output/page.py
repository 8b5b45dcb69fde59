"""The panels of the picture that shows a photo's whole result: banner, legend and bar chart."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from PIL import Image, ImageDraw

from edge_runtime.output.lettering import font
from edge_runtime.output.plot import SIDES, YELLOW, colour_bar

MARGIN, LINE, LEGEND_HEIGHT = 12, 22, 76
LABELS_SHOWN, BAR_SHARE = 5, 0.3
IN_SET, OUT_OF_SET, NOTE_COLOUR = "#0b4f8a", "#9aa3ab", "#444444"


def page_width(picture: Image.Image) -> int:
    """Return the width of the panels that go with `picture`."""
    return max(picture.width, SIDES[0])


def stacked(panels: Sequence[Image.Image]) -> Image.Image:
    """Centre the panels one below the other, on a new picture that has none of their metadata."""
    width = max(panel.width for panel in panels)
    page, top = Image.new("RGB", (width, sum(panel.height for panel in panels)), "white"), 0
    for panel in panels:
        page.paste(panel, ((width - panel.width) // 2, top))
        top += panel.height
    return page


def banner(width: int, text: str, needs_review: bool, confidence: float) -> Image.Image:
    """Draw the decision, with `text` below it."""
    lines = list(_wrapped(text[0].upper() + text[1:], width - 2 * MARGIN))
    title, colour = ("NEEDS REVIEW", YELLOW) if needs_review else ("No review flag", "white")
    panel = Image.new("RGB", (width, 36 + LINE * len(lines)), colour)
    draw = ImageDraw.Draw(panel)
    draw.text((width / 2, 6), f"{title} (confidence {confidence:.2f})", "black", font(20), "ma")
    for number, line in enumerate(lines):
        draw.text((width / 2, 32 + LINE * number), line, "black", font(16, text), "ma")
    return panel


@lru_cache(maxsize=4)
def legend(width: int, *notes: str) -> Image.Image:
    """Draw the heat map's colour scale."""
    panel = Image.new("RGB", (width, LEGEND_HEIGHT), "white")
    panel.paste(colour_bar((width - 2 * MARGIN, 16)), (MARGIN, 8))
    draw = ImageDraw.Draw(panel)
    draw.text((MARGIN, 28), "sure healthy", "black", font(16), anchor="la")
    draw.text((width / 2, 28), "unsure", "black", font(16), anchor="ma")
    draw.text((width - MARGIN, 28), "sure lesion", "black", font(16), anchor="ra")
    draw.text((width / 2, 54), ". ".join(notes), NOTE_COLOUR, font(13), anchor="ma")
    return panel


def bar_chart(
    width: int, title: str, probabilities: dict[str, float], label_set: Collection[str], *notes: str
) -> Image.Image:
    """Draw a starred bar for each label in the set, and plain ones for the likeliest others."""
    start = round(width * (1 - BAR_SHARE)) - MARGIN
    rows = [
        (list(_wrapped(f"* {label}" if label in label_set else label, start - 70)), label, share)
        for place, (label, share) in enumerate(probabilities.items())
        if label in label_set or (place < LABELS_SHOWN and share)
    ]
    height = LINE * (sum(len(lines) for lines, _, _ in rows) + 2) + MARGIN
    panel, top = Image.new("RGB", (width, height), "white"), 6 + LINE
    draw = ImageDraw.Draw(panel)
    draw.text((MARGIN, 6), title, "black", font(16, title))
    for lines, label, share in rows:
        draw.text((start - 8, top), f"{share:.0%}", "black", font(16), "ra")
        box = start, top + 3, start + share * BAR_SHARE * width, top + LINE - 5
        draw.rectangle(box, IN_SET if label in label_set else OUT_OF_SET)
        for line in lines:
            draw.text((MARGIN, top), line, "black", font(16, label))
            top += LINE
    draw.text((width / 2, panel.height - LINE), ". ".join(notes), NOTE_COLOUR, font(11), "ma")
    return panel


def _wrapped(text: str, width: int) -> Iterator[str]:
    line, *words = text.split()
    for word in words:
        if font(16, text).getlength(f"{line} {word}") > width:
            yield line
            line = word
        else:
            line += f" {word}"
    yield line
