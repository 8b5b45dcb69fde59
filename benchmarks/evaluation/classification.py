"""Scoring a classifier on labelled photos, overall and by site."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.evaluation.bootstrap import (
    Evaluation,
    columns_of,
    interval,
    listed,
    map_arrays,
    resample_patients,
)
from benchmarks.evaluation.label_measures import confusion, label_measures, reliability
from benchmarks.evaluation.observation import unfit_when_spoiled
from benchmarks.evaluation.photo_measures import mean
from benchmarks.evaluation.pixel_measures import Array
from edge_runtime import Classification, Classifier
from edge_runtime.data.dataset import Example
from edge_runtime.model import SampleCount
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


def unknown_labels(classifier: Classifier, examples: Sequence[Example]) -> list[str]:
    known = set(map(key, classifier.labels))
    return [
        f"{example.photo}: the model has no label {example.label!r}; "
        f"it knows {', '.join(classifier.labels)}"
        for example in examples
        if key(example.label) not in known
    ]


def evaluate_labels(
    classifier: Classifier,
    examples: Iterable[Example],
    patients: Sequence[object],
    *,
    samples: SampleCount,
    seed: int,
    coverage: float,
) -> Evaluation:
    """A photo from a site that the model does not know is scored as if it had none."""
    labels, known = classifier.labels, {key(site): site for site in classifier.sites}
    places = {key(label): place for place, label in enumerate(labels)}
    rows, outputs = [], []
    for example in examples:
        site, truth = known.get(key(example.site)), labels[places[key(example.label)]]
        result = classifier.predict(
            example.photo, site=site, samples=samples, seed=seed, coverage=coverage
        )
        rows.append(_observe(classifier, example, truth, result))
        outputs.append(np.stack([result.mean, [result.probabilities[label] for label in labels]]))

    columns, (alone, with_site) = columns_of(rows), np.stack(outputs, axis=1)
    classes = np.array([places[key(row.true_label)] for row in rows])
    weights, patient_count = resample_patients(patients, seed)
    implausible, information = columns["implausible"], columns["mutual_information"]

    def part(chosen: np.ndarray) -> dict[str, Any]:
        measures = label_measures(alone[chosen], classes[chosen], weights[:, chosen]) | {
            "implausible_share": mean(implausible, weights, chosen),
            "implausible_mutual_information": mean(information, weights, chosen & implausible),
            "mutual_information": mean(information, weights, chosen),
        }
        return {
            "photos": int(chosen.sum()),
            "implausible": int(implausible[chosen].sum()),
            **map_arrays(interval, measures),
            "reliability": map_arrays(listed, reliability(alone[chosen], classes[chosen])),
        }

    sites = sorted(set(columns["site"].tolist()) - {""})
    safeguards = _safeguards(columns, weights)
    summary = {
        "photos": len(rows),
        "patients": patient_count,
        "samples": classifier.checked(samples),
        "mean_samples": float(columns["samples"].mean()),
        "seed": seed,
        "coverage": coverage,
        "synthetic_model": classifier.metadata.synthetic,
        "labels": list(labels),
        "rules_out": any(len(row) < len(labels) for row in classifier.metadata.plausible.values()),
        "unknown_sites": [site for site in sites if key(site) not in known],
        "network": part(np.ones(len(rows), bool)),
        **map_arrays(
            interval, {"with_site": label_measures(with_site, classes, weights)} | safeguards
        ),
        "confusion": confusion(alone.argmax(axis=1), classes, len(labels)),
        "by_site": {site: part(columns["site"] == site) for site in sites},
    }
    return Evaluation(rows, summary)


def _observe(
    classifier: Classifier, example: Example, truth: str, result: Classification
) -> LabelObservation:
    return LabelObservation(
        photo=example.name + example.photo.suffix,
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


def _safeguards(columns: dict[str, np.ndarray], weights: Array) -> dict[str, Any]:
    shares = [name for name in columns if name.startswith(("needs_review", "unfit"))]
    right, passed = columns["label"] == columns["true_label"], ~columns["needs_review"]
    return {
        "label_set": {
            "coverage": mean(columns["covered"], weights),
            "size": mean(columns["set_size"], weights),
        },
        "review": {name: mean(columns[name], weights) for name in shares}
        | {"accuracy_without_review": mean(right, weights, passed)},
    }
