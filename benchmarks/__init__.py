"""Quality, size and latency of a model. Works with the plain install, so it runs on a board."""
