"""Predicting for many photos and folders, going on past a bad one."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import Image

from edge_runtime.errors import EdgeBayesError
from edge_runtime.photos import list_photos
from edge_runtime.pictures import heat_map, mask_picture, uncertainty_picture
from edge_runtime.result_folder import RESULTS_NAME, Record, ResultFolder, listed_pictures
from edge_runtime.segmenter import Segmenter

SYNTHETIC_CAPTION = "Model trained on synthetic photos"


def predict_files(
    segmenter: Segmenter,
    sources: Sequence[Path],
    out: Path,
    *,
    samples: int,
    seed: int,
    recall: float,
) -> Iterator[Record | EdgeBayesError]:
    """Write each photo's pictures and record to `out`. Yield the record, or why there is none."""
    results = ResultFolder(out)
    photos: dict[Path, tuple[Path, Path]] = {}
    for source in sources:
        if source.is_dir():
            earlier_outputs = listed_pictures([out / RESULTS_NAME, *source.rglob(RESULTS_NAME)])
            found = [path for path in list_photos(source) if path.resolve() not in earlier_outputs]
            if not found:
                yield EdgeBayesError(f"{source}: holds no photos")
            named = [(path, path.relative_to(source)) for path in found]
        else:
            named = [(source, Path(source.name))]
        for path, name in named:
            photos.setdefault(path.resolve(), (path, name))

    synthetic = segmenter.metadata.synthetic
    for path, name in photos.values():
        try:
            result = segmenter.predict(path, samples=samples, seed=seed, recall=recall)
        except EdgeBayesError as error:
            yield error
            continue
        record = {
            "photo": str(path),
            "needs_review": result.needs_review,
            "reasons": result.reasons,
            "unfit": result.unfit,
            "confidence": round(result.confidence, 4),
            "lesions": [asdict(lesion) for lesion in result.lesions],
            # Of the network's input: tells two photos of one name apart, at no cost in reading.
            "fingerprint": hashlib.sha256(result.photo.pixels.tobytes()).hexdigest()[:16],
            "width": result.photo.size[0],
            "height": result.photo.size[1],
            "samples": result.samples,
            "seed": seed,
            "lesion_fraction": np.count_nonzero(result.mask) / result.mask.size,
            "mean_uncertainty": round(float(result.deviation.mean()), 6),
            "max_uncertainty": round(float(result.deviation.max()), 6),
            "recall": recall,
            "margin_note": result.margin_note,
            "synthetic_model": synthetic,
        }
        pictures = {
            "mask": mask_picture(result),
            "uncertainty": uncertainty_picture(result),
            "heat_map": heat_map(result, SYNTHETIC_CAPTION if synthetic else ""),
        }
        if result.safety_mask is not None:
            pictures["safety_mask"] = Image.fromarray(result.safety_mask)
        yield results.add(name, record, pictures, inputs=photos.keys())
    results.compact()
