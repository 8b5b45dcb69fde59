"""The suite's tables and chart. Every ratio is against the baseline of the same run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.suite.subject import Row

SAMPLES = 100
BASELINE = f"{SAMPLES} plain TFLite passes"
MODEL_COLUMNS = {
    "Model": "{model}",
    "Photos": "{data}",
    "Way": "{way}",
    "Precision": "{precision}",
    "MB": "{megabytes:.2f}",
    "ms": "{milliseconds:,.1f}",
    "Faster by": "{speed_up:,.{digits}f}x",
    "Samples": "{samples:.3g}",
    "Dice, pooled": "{pooled_dice:.4f}",
    "Dice per photo": "{dice:.4f}",
    "Deviation error": "{deviation_error:.3f}",
}
JOB_COLUMNS = {"Job": "{job}", "Seconds": "{seconds:.3g}", "Peak MB": "{peak_mb:.0f}", "": "{note}"}
ACCURACY_COLUMNS = {
    "Network": "{network}",
    "Photos": "{data}",
    "Dice per photo with a lesion": "{lesion_dice:.3f}",
}
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")


def write(rows: list[Row], title: str, out: Path) -> str:
    """Save latency.md, and latency.png if masks were scored, and return the text."""
    base = next((row["seconds"] for row in rows if row.get("way") == BASELINE), None)
    models = [_derived(row, base) for row in rows if "model" in row]
    models.sort(key=lambda row: (row["model"], row.get("data", ""), -row["seconds"]))
    jobs = [row for row in rows if "job" in row]
    networks = [row for row in rows if "network" in row]
    parts = (models, MODEL_COLUMNS), (jobs, JOB_COLUMNS), (networks, ACCURACY_COLUMNS)
    tables = [_table(*part) for part in parts if part[0]]
    if counted := [row for row in rows if "cpu" in row]:
        tables.append(_instruction_table(counted))
    text = "\n".join([f"{title}\n", *tables])
    out.mkdir(parents=True, exist_ok=True)
    (out / "latency.md").write_text(text)
    if base and (scored := [row for row in models if "dice" in row]):
        _chart(scored, 1000 * base, title, out / "latency.png")
    return text


def _derived(row: Row, base: float | None) -> Row:
    row = row | {"megabytes": row["bytes"] / 1e6, "milliseconds": 1000 * row["seconds"]}
    if base:
        row |= {"speed_up": base / row["seconds"], "digits": int(base < 100 * row["seconds"])}
    return row


def _instruction_table(rows: list[Row]) -> str:
    ways: dict[str, Row] = {}
    for row in rows:
        ways.setdefault(row["way"], dict(row))[row["cpu"]] = row["instructions"] / 1e6
    cpus = {row["cpu"]: f"{{{row['cpu']}:,.0f}}" for row in rows}
    return _table(ways.values(), {"Millions of instructions, emulated": "{way}"} | cpus)


def _table(rows: Iterable[Row], columns: dict[str, str]) -> str:
    def cell(form: str, row: Row) -> str:
        try:
            return form.format(**row)
        except KeyError:
            return ""

    lines = [list(columns), ["---"] * len(columns)]
    lines += [[cell(form, row) for form in columns.values()] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _chart(rows: list[Row], base: float, title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    sets = sorted({row["data"] for row in rows})
    for data, model in sorted({(row["data"], row["model"]) for row in rows}):
        points = [row for row in rows if (row["data"], row["model"]) == (data, model)]
        places = [(row["milliseconds"], row["dice"]) for row in points]
        style = "o-" if model == "mobile" else "s--"
        colour = COLOURS[sets.index(data) % len(COLOURS)]
        axes.plot(*zip(*places, strict=True), style, color=colour, label=f"{model} on {data}")
        for row, place in zip(points, places, strict=True):
            name, above = row["way"].removeprefix("samples="), 7 if model == "mobile" else -13
            axes.annotate(name, place, (0, above), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="milliseconds a photo", ylabel="Dice per photo")
    axes.margins(0.08, 0.15)

    def inverse(values: Any) -> Any:
        return base / (values + 1e-9)

    top = axes.secondary_xaxis("top", (inverse, inverse))
    top.set_xlabel(f"times faster than the full UNet's {SAMPLES} passes")
    for axis in (axes.xaxis, top.xaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:,.0f}")
        axis.set_minor_formatter("")
    axes.legend()
    figure.suptitle(title)
    figure.savefig(path, dpi=100)
