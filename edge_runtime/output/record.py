"""What `predict` saves of one result: its line in results.jsonl, and its picture files."""

import hashlib
import io
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PIL import Image

from edge_runtime.classification import Classification
from edge_runtime.output.page import result_page
from edge_runtime.output.plot import uncertainty_picture
from edge_runtime.output.result_folder import Record
from edge_runtime.screener import Screening
from edge_runtime.segmentation import Segmentation

SYNTHETIC_CAPTION = "Model trained on synthetic photos"


def describe(path: Path, result: Screening, seed: int, synthetic: bool) -> Record:
    first, outline, kind = result.parts[0], result.segmentation, result.classification
    return {
        "photo": str(path),
        "needs_review": result.needs_review,
        "reasons": result.reasons,
        "unfit": result.unfit,
        "confidence": round(result.confidence, 4),
        # Of the network's input: tells two photos of one name apart, at no cost in reading.
        "fingerprint": hashlib.sha256(first.photo.pixels.tobytes()).hexdigest()[:16],
        "width": first.photo.size[0],
        "height": first.photo.size[1],
        "samples": first.samples,
        "approximate": first.approximate,
        "seed": seed,
        **(_outline(outline) if outline else {}),
        **(_type(kind) if kind else {}),
        "synthetic_model": synthetic,
    }


def render(result: Screening, synthetic: bool) -> dict[str, bytes]:
    """The files' contents, by the record's key for each."""
    page = _encoded(result_page(result, SYNTHETIC_CAPTION * synthetic), "JPEG", quality=90)
    if not (outline := result.segmentation):
        return {"type_picture": page}
    files = {
        "mask": outline.mask_bits.png(),
        "uncertainty": _encoded(uncertainty_picture(outline), "PNG", compress_type=zlib.Z_RLE),
        "heat_map": page,
    }
    if outline.safety_bits is not None:
        files["safety_mask"] = outline.safety_bits.png()
    return files


def _outline(result: Segmentation) -> Record:
    width, height = result.photo.size
    return {
        "lesions": [asdict(lesion) for lesion in result.lesions],
        "lesion_fraction": result.mask_bits.area / (width * height),
        "mean_uncertainty": round(float(result.deviation.mean()), 6),
        "max_uncertainty": round(float(result.deviation.max()), 6),
        "recall": result.recall,
        "margin_note": result.margin_note,
    }


def _type(result: Classification) -> Record:
    return {
        "label": result.label,
        "label_set": result.label_set,
        "probabilities": {name: round(share, 6) for name, share in result.probabilities.items()},
        "photo_label": result.photo_label,
        "site": result.site,
        "site_in_doubt": result.site_in_doubt,
        "entropy": round(result.entropy, 6),
        "mutual_information": round(result.mutual_information, 6),
        "coverage": result.coverage,
    }


def _encoded(picture: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()
