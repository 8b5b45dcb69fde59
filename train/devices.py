"""Spreading each batch over several GPUs."""

from typing import Any

import numpy as np
import tensorflow as tf


def choose_strategy() -> Any:
    """Mirror the model over all GPUs, or over logical CPU devices where several are set up."""
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(devices) > 1:
        return tf.distribute.MirroredStrategy([device.name for device in devices])
    return tf.distribute.get_strategy()


def train_step(model: Any, pixels: np.ndarray, truth: np.ndarray) -> float:
    """Make one update, each device taking its own part of the batch, and return the loss."""
    strategy = model.distribute_strategy
    if strategy.num_replicas_in_sync == 1:
        return float(model.train_on_batch(pixels, truth))
    # Given whole, `train_on_batch` would hand every device the same photos.
    model.make_train_function()
    model.reset_metrics()
    parts = share_out(strategy, pixels), share_out(strategy, truth)
    return float(model.train_function([parts])["loss"])


def share_out(strategy: Any, batch: np.ndarray) -> Any:
    parts = np.array_split(batch, strategy.num_replicas_in_sync)
    return strategy.experimental_distribute_values_from_function(
        lambda replica: tf.constant(parts[replica.replica_id_in_sync_group])
    )
