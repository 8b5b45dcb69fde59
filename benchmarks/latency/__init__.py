"""Measuring size, latency and memory, and comparing devices."""
