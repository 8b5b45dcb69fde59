"""The suite's table and chart. Every ratio is against the baseline of the same run."""

from matplotlib.figure import Figure

BASELINE = "100 plain TFLite passes"
OURS = "edgebayes"


def table(rows):
    base = next(row for row in rows if row["way"] == BASELINE)
    lines = [
        "| Model | Way | Precision | MB | Smaller by | Median ms | Faster by |",
        "| --- " * 7 + "|",
    ]
    lines += [
        f"| {row['model']} | {row['way']} | {row['precision']} | {row['bytes'] / 1e6:.2f} "
        f"| {base['bytes'] / row['bytes']:.1f}x | {1000 * row['seconds']:,.0f} "
        f"| {base['seconds'] / row['seconds']:.1f}x |"
        for row in rows
    ]
    return "\n".join(lines) + "\n"


def chart(rows, title, path):
    base = next(row for row in rows if row["way"] == BASELINE)
    figure = Figure(figsize=(8, 1 + 0.28 * len(rows)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [f"{row['model']}, {row['way']}, {row['precision']}" for row in rows],
        [1000 * row["seconds"] for row in rows],
        color=["#0072b2" if row["way"] == OURS else "#aab0b6" for row in rows],
        log=True,
    )
    axes.bar_label(bars, [f"{base['seconds'] / row['seconds']:.1f}x" for row in rows], padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15, y=0.01)
    axes.set(xlabel="milliseconds for 100 samples")
    figure.suptitle(title)
    figure.savefig(path, dpi=100)
