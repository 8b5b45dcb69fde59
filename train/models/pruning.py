"""Narrowing the pretrained encoder to the channels that matter on the user's own photos.

Each block keeps the hidden channels that best predict the whole network's output there. Its
projection is then refitted by least squares, which also makes up for the errors of earlier blocks.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from keras import ops
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter
from tqdm import tqdm

from train.models.blocks import WHOLE, Array, Block, BlockWeights, Filter, list_blocks
from train.models.blueprint import Batch

PIXELS = 96 * 256**2  # These give the widest block ten cells at stride 32 for each channel.
MOST_CELLS = 1 << 15  # The early blocks have far more than a fit needs.
NEAR = 9  # The side of the square around a lesion pixel that counts as lesion, in pixels.
RIDGE = 0.01  # Pulls towards the pretrained projection, as a share of a channel's mean variance.


def prune(
    blocks: Sequence[Block], weights: Sequence[BlockWeights], stream: Iterable[Batch]
) -> list[BlockWeights]:
    """Cut the whole network's `weights` to `blocks`, which may leave out a stage's last ones."""
    batches = list(_enough(stream))
    originals = dict(zip(list_blocks(WHOLE), weights, strict=True))
    whole = [pixels for pixels, _ in batches]
    lesions = [maximum_filter(truth[..., 0] > 0.5, (1, NEAR, NEAR)) for _, truth in batches]
    narrow, pruned = whole.copy(), []
    for block in tqdm(blocks, "Pruning", leave=False, disable=None):
        stage = [each for each in originals if each.stage == block.stage]
        last = block.index == sum(each.stage == block.stage for each in blocks) - 1
        replaced = stage[block.index : None if last else block.index + 1]
        original, rows = originals[replaced[0]], []
        for place, (x, near) in enumerate(zip(narrow, lesions, strict=True)):
            for each in replaced:
                whole[place] = run_block(each, originals[each], whole[place])
            target = whole[place] - x if block.residual else whole[place]
            cells = _choose_cells(near, target.shape[1], MOST_CELLS // len(batches))
            rows.append([_hidden(block, original, x)[cells], target[cells]])
        hidden, targets = map(np.concatenate, zip(*rows, strict=True))
        kept, project = _refit(hidden, targets, original.project.kernel[0, 0], block.hidden)
        (expand, expand_bias), (depthwise, depthwise_bias), _ = original
        pruned.append(
            BlockWeights(
                Filter(expand[..., kept], expand_bias[kept]),
                Filter(depthwise[:, :, kept], depthwise_bias[kept]),
                project,
            )
        )
        narrow = [run_block(block, pruned[-1], x) for x in narrow]
    return pruned


def run_block(block: Block, weights: BlockWeights, x: Array) -> Array:
    kernel, bias = weights.project
    projected = ops.convert_to_numpy(ops.conv(_hidden(block, weights, x), kernel) + bias)
    return projected + x if block.residual else projected


def _enough(stream: Iterable[Batch]) -> Iterator[Batch]:
    taken = 0
    for batch in stream:
        yield batch
        taken += batch[0][..., 0].size
        if taken >= PIXELS:
            return


def _hidden(block: Block, weights: BlockWeights, x: Array) -> Array:
    steps = zip((ops.conv, ops.depthwise_conv), weights[:2], block.strides, strict=True)
    for convolve, (kernel, bias), stride in steps:
        if stride == 2:
            x = ops.pad(x, ((0, 0), (1, 0), (1, 0), (0, 0)))
        x = ops.relu6(convolve(x, kernel, stride, "valid" if stride == 2 else "same") + bias)
    return ops.convert_to_numpy(x)


def _choose_cells(near: NDArray[np.bool_], side: int, most: int) -> tuple[NDArray[np.intp], ...]:
    """Choose places in a batch's maps. Lesions are rare, so they get half of the chances."""
    step = near.shape[1] // side
    lesion = near[:, step // 2 :: step, step // 2 :: step]
    odds = np.where(lesion, 1 / max(lesion.mean(), 0.01), 1 / max(1 - lesion.mean(), 0.01)).ravel()
    count = min(most, odds.size)
    chosen = np.random.default_rng(0).choice(odds.size, count, replace=False, p=odds / odds.sum())
    return np.unravel_index(chosen, lesion.shape)


def _refit(hidden: Array, targets: Array, prior: Array, count: int) -> tuple[list[int], Filter]:
    """Choose `count` columns of `hidden` (N, C), and the linear map from them to `targets`."""
    centre = hidden.mean(axis=0)
    centred = hidden - centre
    gram = (centred.T @ centred).astype(np.float64)
    ridge = RIDGE * gram.diagonal().mean() + 1e-6
    gram += ridge * np.eye(len(gram))
    cross = centred.T @ (targets - targets.mean(axis=0)) + ridge * prior
    # Nearly whitened, so that a faint direction of the output, such as a hue, counts too.
    variances, axes = np.linalg.eigh(np.cov(targets.T))
    kept = _select(gram, cross @ axes / np.sqrt(variances + 0.1 * variances.mean() + 1e-12), count)
    kernel = np.linalg.solve(gram[np.ix_(kept, kept)], cross[kept]).astype(np.float32)
    return kept, Filter(kernel[None, None], targets.mean(axis=0) - centre[kept] @ kernel)


def _select(gram: NDArray[np.float64], cross: NDArray[np.float64], count: int) -> list[int]:
    """Take, one at a time, the column that explains most of what is still unexplained."""
    gram, cross = gram.copy(), cross.copy()
    kept: list[int] = []
    for _ in range(count):
        gains = np.square(cross).sum(axis=1) / np.maximum(gram.diagonal(), 1e-12)
        gains[kept] = -1
        kept.append(best := int(gains.argmax()))
        shares = gram[:, best] / gram[best, best]
        cross -= np.outer(shares, cross[best])
        gram -= np.outer(shares, gram[best])
    return sorted(kept)
