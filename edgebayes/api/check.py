"""`edgebayes.check`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from edge_runtime.data.options import DataKeywords, DataOptions
from train.models.registry import DEFAULT_MODEL
from train.recipe import stated_task

if TYPE_CHECKING:
    from train.data.check import CheckResult

DEFAULT_OUT = "out/check"


def check(
    data: str | os.PathLike[str],
    out: str | os.PathLike[str] = DEFAULT_OUT,
    *,
    task: str | None = None,
    plausible: str | os.PathLike[str] | None = None,
    **data_options: Unpack[DataKeywords],
) -> "CheckResult":
    """Read every split of `data`, list all that is wrong with it, and draw how it was read.

    Args:
        data: A folder of labelled photos, or the folder of one split.
        out: The folder for the contact sheets and tables.
        task: "segmentation" or "classification", where `data` has both outlines and labels.
        plausible: A SITES.csv, which says which labels can occur at which site.
        **data_options: How to read `data`, such as `lesion="ulcer"` or `column={"label": "dx"}`.

    Returns:
        The findings. Problems in the data are listed there, and do not raise an error.

    Example:
        result = edgebayes.check("photos", out="out/check")
        if not result.ok:
            print(result)
    """
    from edge_runtime.data.dataset import read_dataset
    from train.data.audit import audit_data
    from train.data.check import SIZE, claim_outputs, write_report

    options = DataOptions.from_keywords(**data_options)
    task = stated_task(task, DEFAULT_MODEL, site_prior=plausible is not None)
    dataset = read_dataset(data, task, options)
    dataset.keep_apart(Path(out))
    outputs = claim_outputs(Path(out))
    matrix = None if plausible is None else Path(plausible)
    audit = audit_data(dataset, SIZE, task, matrix, options, needs_training=False)
    return write_report(audit, outputs)
