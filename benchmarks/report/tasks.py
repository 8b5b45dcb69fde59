"""What the report shows for each task."""

from collections.abc import Sequence
from typing import Any, Protocol

from benchmarks.evaluation.observation import SAMPLED
from benchmarks.evaluation.scorer import Scorer, Scores
from benchmarks.report.charts import REGIONS, label_charts, mask_charts
from benchmarks.report.gallery import label_gallery, mask_gallery
from edge_runtime import Classifier, Segmentation, Segmenter
from edge_runtime.data.dataset import Example


class TaskReport(Protocol):
    template: str

    def headline(self, summary: dict[str, Any]) -> str:
        """Return the main scores as a phrase."""

    def figures(
        self, scorer: Scorer[Any], examples: Sequence[Example], scores: Scores
    ) -> dict[str, Any]:
        """Return what the template needs besides the summary."""


class SegmentationReport:
    template = "segmentation.html"

    def headline(self, summary: dict[str, Any]) -> str:
        pooled, photos = summary[SAMPLED]["all"]["pooled_dice"], summary[SAMPLED]["photos"]
        text = f"Dice {shown(pooled)} pooled and {shown(photos['dice'])} per photo"
        if 0 < summary["healthy_photos"] < summary["photos"]:
            text += f" ({shown(photos['lesion_dice'])} on those with a lesion)"
            text += f", AUROC {shown(photos['lesion_auroc'])} for lesion or not"
        return text

    def figures(
        self, scorer: Scorer[Segmenter], examples: Sequence[Example], scores: Scores
    ) -> dict[str, Any]:
        def predict(example: Example) -> Segmentation:
            return scorer.model.predict(example.photo, samples=scorer.samples, seed=scorer.seed)

        return {
            "charts": mask_charts(scores.summary["curves"]),
            "gallery": mask_gallery(examples, scores.rows, predict),
            "regions": REGIONS,
        }


class ClassificationReport:
    template = "classification.html"

    def headline(self, summary: dict[str, Any]) -> str:
        network = summary["network"]
        return (
            f"accuracy {shown(network['accuracy'])}, "
            f"balanced {shown(network['balanced_accuracy'])}, AUROC {shown(network['auroc'])}, "
            f"calibration error {shown(network['calibration_error'])}"
        )

    def figures(
        self, scorer: Scorer[Classifier], examples: Sequence[Example], scores: Scores
    ) -> dict[str, Any]:
        gallery = label_gallery(examples, scores.rows)
        return {"charts": label_charts(scores.summary), "gallery": gallery}


REPORTS: dict[str, TaskReport] = {
    Segmenter.task: SegmentationReport(),
    Classifier.task: ClassificationReport(),
}


def shown(measure: dict[str, Any], form: str = ".3f") -> str:
    return "undefined" if measure["value"] is None else format(measure["value"], form)
