"""The suite's tables and chart. Every ratio is against the baseline of the same run."""

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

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
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")


def write(rows, title, out):
    """Save latency.md, and latency.png if masks were scored. Returns the text."""
    base = next((row["seconds"] for row in rows if row.get("way") == BASELINE), None)
    models = [_derived(row, base) for row in rows if "model" in row]
    models.sort(key=lambda row: (row["model"], row.get("data", ""), -row["seconds"]))
    jobs = [row for row in rows if "job" in row]
    tables = [_table(*part) for part in ((models, MODEL_COLUMNS), (jobs, JOB_COLUMNS)) if part[0]]
    if counted := [row for row in rows if "cpu" in row]:
        tables.append(_instruction_table(counted))
    text = "\n".join([f"{title}\n", *tables])
    out.mkdir(parents=True, exist_ok=True)
    (out / "latency.md").write_text(text)
    if base and (scored := [row for row in models if "dice" in row]):
        _chart(scored, 1000 * base, title, out / "latency.png")
    return text


def _derived(row, base):
    row = row | {"megabytes": row["bytes"] / 1e6, "milliseconds": 1000 * row["seconds"]}
    if base:
        row |= {"speed_up": base / row["seconds"], "digits": int(base < 100 * row["seconds"])}
    return row


def _instruction_table(rows):
    ways = {}
    for row in rows:
        ways.setdefault(row["way"], dict(row))[row["cpu"]] = row["instructions"] / 1e6
    cpus = {row["cpu"]: f"{{{row['cpu']}:,.0f}}" for row in rows}
    return _table(ways.values(), {"Millions of instructions, emulated": "{way}"} | cpus)


def _table(rows, columns):
    def cell(form, row):
        try:
            return form.format(**row)
        except KeyError:
            return ""

    lines = [columns, ["---"] * len(columns)]
    lines += [[cell(form, row) for form in columns.values()] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _chart(rows, base, title, path):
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
    top = axes.secondary_xaxis("top", (lambda ms: base / (ms + 1e-9),) * 2)
    top.set_xlabel(f"times faster than the full UNet's {SAMPLES} passes")
    for axis in (axes.xaxis, top.xaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:,.0f}")
        axis.set_minor_formatter("")
    axes.legend()
    figure.suptitle(title)
    figure.savefig(path, dpi=100)
