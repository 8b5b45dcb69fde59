"""What `predict` saves of one result: its line in results.jsonl, and its picture files."""

import hashlib
import io
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PIL import Image

from edge_runtime.pictures import heat_map, uncertainty_picture
from edge_runtime.result_folder import Record
from edge_runtime.segmentation import Segmentation

SYNTHETIC_CAPTION = "Model trained on synthetic photos"


def describe(path: Path, result: Segmentation, seed: int, synthetic: bool) -> Record:
    width, height = result.photo.size
    return {
        "photo": str(path),
        "needs_review": result.needs_review,
        "reasons": result.reasons,
        "unfit": result.unfit,
        "confidence": round(result.confidence, 4),
        "lesions": [asdict(lesion) for lesion in result.lesions],
        # Of the network's input: tells two photos of one name apart, at no cost in reading.
        "fingerprint": hashlib.sha256(result.photo.pixels.tobytes()).hexdigest()[:16],
        "width": width,
        "height": height,
        "samples": result.samples,
        "approximate": result.approximate,
        "seed": seed,
        "lesion_fraction": result.mask_bits.area / (width * height),
        "mean_uncertainty": round(float(result.deviation.mean()), 6),
        "max_uncertainty": round(float(result.deviation.max()), 6),
        "recall": result.recall,
        "margin_note": result.margin_note,
        "synthetic_model": synthetic,
    }


def render(result: Segmentation, synthetic: bool) -> dict[str, bytes]:
    """The files' contents, by the record's key for each."""
    page = heat_map(result, SYNTHETIC_CAPTION if synthetic else "")
    files = {
        "mask": result.mask_bits.png(),
        "uncertainty": _encoded(uncertainty_picture(result), "PNG", compress_type=zlib.Z_RLE),
        "heat_map": _encoded(page, "JPEG", quality=90),
    }
    if result.safety_bits is not None:
        files["safety_mask"] = result.safety_bits.png()
    return files


def _encoded(picture: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()
