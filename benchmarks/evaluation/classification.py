"""Scoring a classifier on labelled photos, overall and by site."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.evaluation.intervals import Among, Patients, curves_as_json, measures_as_json
from benchmarks.evaluation.label_measures import Classes, confusion, label_measures, reliability
from benchmarks.evaluation.observation import unfit_when_spoiled
from benchmarks.evaluation.pixel_measures import Array
from benchmarks.evaluation.scorer import (
    Columns,
    ReadPhoto,
    Scorer,
    Scores,
    columns_of,
    photo_name,
    review_rates,
)
from edge_runtime import Classification, Classifier
from edge_runtime.data.contradictions import label_conflicts
from edge_runtime.data.dataset import Example
from edge_runtime.data.options import DataOptions
from edge_runtime.names import key


@dataclass(frozen=True, slots=True)
class LabelObservation:
    """One row of photos.csv."""

    photo: str
    site: str
    true_label: str
    label: str
    photo_label: str
    implausible: bool
    confidence: float
    label_set: str
    set_size: int
    covered: bool
    entropy: float
    mutual_information: float
    needs_review: bool
    unfit: bool
    reasons: str
    unfit_when_blurred: bool
    unfit_when_darkened: bool
    unfit_when_blank: bool
    samples: int


class ClassificationScorer(Scorer[Classifier]):
    """Scores labels and label sets. A site that the model does not know is not applied."""

    def problems(
        self, folder: Path, photos: Sequence[ReadPhoto], options: DataOptions
    ) -> Iterator[str]:
        known = set(map(key, self.model.labels))
        for example, _, _ in photos:
            if key(example.label) not in known:
                yield (
                    f"{example.photo}: the model has no label {example.label!r}; "
                    f"it knows {', '.join(self.model.labels)}"
                )
        yield from label_conflicts((each.photo, sha256, each.label) for each, _, sha256 in photos)

    def score(self, examples: Iterable[Example], patients: Sequence[Hashable]) -> Scores:
        model, labels = self.model, self.model.labels
        known_sites = {key(site): site for site in model.sites}
        places = {key(label): place for place, label in enumerate(labels)}
        rows, outputs = [], []
        for example in examples:
            result = model.predict(
                example.photo,
                site=known_sites.get(key(example.site)),
                samples=self.samples,
                seed=self.seed,
                coverage=self.coverage,
            )
            rows.append(_observe(model, example, labels[places[key(example.label)]], result))
            outputs.append(np.stack([result.mean, [result.probabilities[k] for k in labels]]))

        columns, (alone, with_site) = columns_of(rows), np.stack(outputs, axis=1)
        classes = np.array([places[key(row.true_label)] for row in rows])
        resampled = Patients.resample(patients, self.seed)
        sites = sorted(set(columns["site"].tolist()) - {""})
        network = partial(_network_measures, alone, classes, columns, resampled)
        summary = {
            **self._settings(columns, resampled),
            "coverage": self.coverage,
            "labels": list(labels),
            "rules_out": any(len(row) < len(labels) for row in model.metadata.plausible.values()),
            "unknown_sites": [site for site in sites if key(site) not in known_sites],
            "network": network(np.ones(len(rows), bool)),
            "with_site": measures_as_json(label_measures(with_site, classes, resampled)),
            **measures_as_json(_safeguards(columns, resampled)),
            "confusion": confusion(alone.argmax(axis=1), classes, len(labels)),
            "by_site": {site: network(columns["site"] == site) for site in sites},
        }
        return Scores(rows, summary)


def _network_measures(
    probabilities: Array, classes: Classes, columns: Columns, patients: Patients, among: Among
) -> dict[str, Any]:
    """Return the measures of the photos `among`, before the site is applied."""
    implausible, information = columns["implausible"], columns["mutual_information"]
    measures = label_measures(probabilities[among], classes[among], patients.of(among)) | {
        "implausible_share": patients.rate(implausible, among),
        "implausible_mutual_information": patients.mean(information, among & implausible),
        "mutual_information": patients.mean(information, among),
    }
    return {
        "photos": int(among.sum()),
        "implausible": int(implausible[among].sum()),
        **measures_as_json(measures),
        "reliability": curves_as_json(reliability(probabilities[among], classes[among])),
    }


def _observe(
    classifier: Classifier, example: Example, truth: str, result: Classification
) -> LabelObservation:
    return LabelObservation(
        photo=photo_name(example),
        site=result.site or example.site,
        true_label=truth,
        label=result.label,
        photo_label=result.photo_label,
        implausible=result.photo_label not in result.plausible,
        confidence=result.confidence,
        label_set="; ".join(result.label_set),
        set_size=len(result.label_set),
        covered=truth in result.label_set,
        entropy=result.entropy,
        mutual_information=result.mutual_information,
        needs_review=result.needs_review,
        unfit=result.unfit,
        reasons="; ".join(result.reasons),
        samples=result.samples,
        **unfit_when_spoiled(classifier, result.photo.pixels),
    )


def _safeguards(columns: Columns, patients: Patients) -> dict[str, Any]:
    right, passed = columns["label"] == columns["true_label"], ~columns["needs_review"]
    return {
        "label_set": {
            "coverage": patients.rate(columns["covered"]),
            "coverage_by_patient": patients.rate_by_patient(columns["covered"]),
            "size": patients.mean(columns["set_size"]),
        },
        "review": review_rates(columns, patients)
        | {"accuracy_without_review": patients.rate(right, passed)},
    }
