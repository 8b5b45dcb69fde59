"""Moved to `edge_runtime.batch`."""

from edge_runtime.batch import predict_files as predict_files
