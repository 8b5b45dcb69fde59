"""From a DATA folder to audited, split and augmented training batches."""
