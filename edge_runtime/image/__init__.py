"""Decoding, resizing and measuring photos and masks."""
