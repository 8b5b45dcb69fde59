"""Train a Bayesian UNet on labelled photos, into a run folder that `convert` reads."""
