"""Cross-validation, which reproduces the papers' tables."""
