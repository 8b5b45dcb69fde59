"""Comparing the names that people type: labels, sites, columns and files."""

import unicodedata


def key(text: str) -> str:
    """Return a key that ignores letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
