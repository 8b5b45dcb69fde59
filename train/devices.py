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


def share_out(strategy: Any, batch: np.ndarray) -> Any:
    """Give each device its own part of `batch`."""
    parts = np.array_split(batch, strategy.num_replicas_in_sync)
    if len(parts) == 1:
        return batch
    return strategy.experimental_distribute_values_from_function(
        lambda replica: tf.constant(parts[replica.replica_id_in_sync_group])
    )
