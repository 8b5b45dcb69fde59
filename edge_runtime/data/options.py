"""What the user says about how to read a DATA folder."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DataOptions:
    lesion: tuple[str, ...] = ()
    """The classes that are lesion. It may be empty where there is only one."""
    ignore: tuple[str, ...] = ()
    """The classes whose pixels are ignored. If empty, those that the format says so of."""
    unannotated_healthy: bool = False


DEFAULT_OPTIONS = DataOptions()
