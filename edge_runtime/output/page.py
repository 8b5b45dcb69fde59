"""The one picture that shows a photo's whole result: verdict, outline and type."""

from collections.abc import Iterator
from functools import lru_cache

from PIL import Image, ImageDraw

from edge_runtime.classification import Classification
from edge_runtime.output.lettering import font
from edge_runtime.output.plot import SIDES, YELLOW, colour_bar, heat_overlay, shown_photo
from edge_runtime.screener import Screening

MARGIN, LINE, LEGEND_HEIGHT = 12, 22, 76
LABELS_SHOWN, BAR_SHARE = 5, 0.3
IN_SET, OUT_OF_SET = "#0b4f8a", "#9aa3ab"


def result_page(result: Screening, caption: str = "") -> Image.Image:
    outline, kind = result.segmentation, result.classification
    picture = heat_overlay(outline) if outline else shown_photo(result.parts[0].photo)
    width = max(picture.width, SIDES[0])
    parts = [_banner(result, width), picture]
    if outline:
        margin = "No safety margin" if outline.margin_note else "Yellow: safety margin"
        parts.append(_legend(width, ". ".join(filter(None, ["White: outline", margin, caption]))))
    if kind:
        parts.append(_types(kind, width, not result.unfit, "" if outline else caption))
    page, top = Image.new("RGB", (width, sum(part.height for part in parts)), "white"), 0
    for part in parts:
        page.paste(part, ((width - part.width) // 2, top))
        top += part.height
    return page


def _banner(result: Screening, width: int) -> Image.Image:
    found = []
    if result.segmentation:
        found += ["lesion outlined" if result.segmentation.mask_bits.area else "no lesion outlined"]
    if result.classification:
        found += [f"likeliest type: {result.classification.label}"]
    text = "; ".join(result.reasons or found)
    lines = list(_wrapped(text[0].upper() + text[1:], width - 2 * MARGIN))
    banner = Image.new(
        "RGB", (width, 36 + LINE * len(lines)), YELLOW if result.needs_review else "white"
    )
    verdict = "NEEDS REVIEW" if result.needs_review else "No review flag"
    confidence = round(result.confidence, 4)  # As in the record, so that both print alike.
    draw = ImageDraw.Draw(banner)
    draw.text((width / 2, 6), f"{verdict} (confidence {confidence:.2f})", "black", font(20), "ma")
    for number, line in enumerate(lines):
        draw.text((width / 2, 32 + LINE * number), line, "black", font(16, text), "ma")
    return banner


def _types(result: Classification, width: int, fit: bool, caption: str) -> Image.Image:
    """The set, and the likeliest other labels, unless the photo is unfit or the site in doubt."""
    start, named = round(width * (1 - BAR_SHARE)) - MARGIN, fit and not result.site_in_doubt
    rows = [
        (list(_wrapped("* " * (label in result.label_set) + label, start - 70)), label, share)
        for place, (label, share) in enumerate(result.probabilities.items())
        if named and (label in result.label_set or (place < LABELS_SHOWN and share))
    ]
    site = f"at {result.site}" if result.site else "with no site given"
    obstacle = "until the site is checked" if fit else "for an unfit photo"
    title = f"Type, {site}" if named else f"No type is named {obstacle}"
    note = f"* Possible: in the set that is right {100 * result.coverage:g}% of the time" * named
    height = LINE * (sum(len(lines) for lines, _, _ in rows) + 2) + MARGIN
    panel, top = Image.new("RGB", (width, height), "white"), 6 + LINE
    draw = ImageDraw.Draw(panel)
    draw.text((MARGIN, 6), title, "black", font(16, title))
    for lines, label, share in rows:
        draw.text((start - 8, top), f"{share:.0%}", "black", font(16), "ra")
        box = start, top + 3, start + share * BAR_SHARE * width, top + LINE - 5
        draw.rectangle(box, IN_SET if label in result.label_set else OUT_OF_SET)
        for line in lines:
            draw.text((MARGIN, top), line, "black", font(16, label))
            top += LINE
    footer = ". ".join(filter(None, [note, caption]))
    draw.text((width / 2, panel.height - LINE), footer, "#444444", font(11), "ma")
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


@lru_cache(maxsize=4)
def _legend(width: int, note: str) -> Image.Image:
    legend = Image.new("RGB", (width, LEGEND_HEIGHT), "white")
    legend.paste(colour_bar((width - 2 * MARGIN, 16)), (MARGIN, 8))
    draw = ImageDraw.Draw(legend)
    draw.text((MARGIN, 28), "sure healthy", "black", font(16), anchor="la")
    draw.text((width / 2, 28), "unsure", "black", font(16), anchor="ma")
    draw.text((width - MARGIN, 28), "sure lesion", "black", font(16), anchor="ra")
    draw.text((width / 2, 54), note, "#444444", font(13), anchor="ma")
    return legend
