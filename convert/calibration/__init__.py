"""Fitting a converted model's temperature, thresholds and checks on held-out photos."""
