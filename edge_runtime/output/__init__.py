"""The pictures and records that a result is saved as."""
