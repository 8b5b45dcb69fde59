"""The report's line charts, laid out for its SVG template."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.evaluation.observation import BASELINE, SAMPLED

Values = Sequence[float | None]

TICK_STEPS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25)
SCORES = (
    ("standard deviation", SAMPLED, "deviation"),
    ("entropy of the mean", SAMPLED, "entropy"),
    ("entropy, dropout off", BASELINE, "entropy"),
)
METHODS = (("sampled", SAMPLED), ("dropout off", BASELINE))
REGIONS = {"all": "Whole photo", "near_lesion": "Near the lesion"}
THRESHOLD = "uncertainty threshold"
BY_THRESHOLD = {
    "Removing uncertain pixels": {
        "pixel_accuracy": "Pixel accuracy",
        "mean_iou": "Mean IoU",
        "weighted_iou": "Weighted IoU",
        "pooled_dice": "Pooled Dice",
        "remaining": "Share of pixels that remain",
    },
    "Accuracy against uncertainty, on 2x2 patches": {
        "accurate_given_certain": "p(accurate | certain)",
        "uncertain_given_inaccurate": "p(uncertain | inaccurate)",
        "pavpu": "PAvPU",
    },
}


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    lines: list[tuple[str, str, list[tuple[float, float]]]]
    """Each line's label, style and points. The points and the ticks' places run from 0 to 1."""
    ticks: list[tuple[float, str]]


def mask_charts(curves: dict[str, Any]) -> dict[str, list[Chart]]:
    """Return a segmenter's charts under each heading."""
    risk: list[Any] = [(label, key, *curves[key]["photos"].values()) for label, key in METHODS]
    first = [_chart("Risk: one minus mean Dice", "share of photos kept, surest first", risk)]
    for region, name in REGIONS.items():
        lines: list[Any] = [
            (label, key, *curves[key][region]["reliability"].values()) for label, key in METHODS
        ]
        lines.append(("ideal", "ideal", [0, 1], [0, 1]))
        first.append(_chart(f"{name}: share that is lesion", "predicted probability", lines))
    sections = {"Risk and calibration": first}
    for heading, measures in BY_THRESHOLD.items():
        for region, name in REGIONS.items():
            sections[f"{heading}: {name.lower()}"] = [
                _chart(title, THRESHOLD, _score_lines(curves, region, measure))
                for measure, title in measures.items()
            ]
    return sections


def label_charts(summary: dict[str, Any]) -> dict[str, list[Chart]]:
    """Return a classifier's confidence histogram and reliability plot, overall and by site."""
    parts = {"All photos": summary["network"]}
    parts |= {f"Site: {site}": part for site, part in summary["by_site"].items()}
    sections = {}
    for heading, part in parts.items():
        shares, confidence, accuracy = part["reliability"].values()
        edges = np.linspace(0, 1, len(shares) + 1).repeat(3)[1:-1].tolist()
        heights = [0, *(height for share in shares for height in (share, share, 0))]
        lines: list[Any] = [("model", "", confidence, accuracy), ("ideal", "ideal", [0, 1], [0, 1])]
        sections[heading] = [
            _chart("Share of photos", "confidence", [("photos", "bars", edges, heights)]),
            _chart("Accuracy", "confidence", lines),
        ]
    return sections


def _score_lines(curves: dict[str, Any], region: str, measure: str) -> list[Any]:
    return [
        (label, f"{method} {score}", curves["thresholds"], curves[method][region][score][measure])
        for label, method, score in SCORES
    ]


def _chart(title: str, x_label: str, lines: Sequence[tuple[str, str, Values, Values]]) -> Chart:
    defined = [
        (
            label,
            style,
            [(x, y) for x, y in zip(xs, ys, strict=True) if x is not None and y is not None],
        )
        for label, style, xs, ys in lines
    ]
    heights = [y for _, _, points in defined for _, y in points] or [0.0, 1.0]
    step = next(step for step in TICK_STEPS if max(heights) - min(heights) <= 4 * step)
    last = max(1, int(np.ceil(max(heights) / step - 1e-9)))
    first = min(last - 1, int(min(heights) / step))

    def place(y: float) -> float:
        return (y / step - first) / (last - first)

    return Chart(
        title,
        x_label,
        [(label, style, [(x, place(y)) for x, y in points]) for label, style, points in defined],
        [(place(tick * step), f"{tick * step:.4g}") for tick in range(first, last + 1)],
    )
