"""Presenting scores as pages, charts and tables."""
