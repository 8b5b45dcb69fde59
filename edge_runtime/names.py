"""Comparing the names that people type: labels, sites, columns and files."""

import unicodedata


def key(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
