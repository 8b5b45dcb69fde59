"""The learning-curve picture."""

from pathlib import Path

from matplotlib.figure import Figure

from convert.run_folder import Run
from edge_runtime.files import replacing

CURVES_NAME = "learning-curve.png"


def draw_curves(path: Path, run: Run) -> None:
    series = {key: [entry[key] for entry in run.history] for key in run.history[0]}
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    loss, score = figure.subplots(1, 2)
    loss.plot(series["epoch"], series["loss"], ".-", label="training")
    loss.plot(series["epoch"], series["validation_loss"], ".-", label="held out")
    loss.set(xlabel="epoch", ylabel="loss", ylim=(0, None))
    score.plot(series["epoch"], series[run.measure], ".-", color="C1", label="held out")
    score.set(xlabel="epoch", ylabel=run.measure.capitalize(), ylim=(0, 1))
    for axes in (loss, score):
        axes.axvline(run.best["epoch"], color="grey", linestyle=":", label="model kept")
        axes.grid(alpha=0.3)
        axes.legend()
    kind = "synthetic photos" if run.synthetic else "photos"
    figure.suptitle(f"{run.recipe['model']} on {run.photos} {kind}, {len(run.held_out)} held out")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=100)
