"""The one type that a step reads and writes."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Union

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


@dataclass
class Sample:
    """Metric values at one time. A step may change it, keep it, or make new ones."""

    time_ns: int
    """Nanoseconds since 1970 in UTC, as from time.time_ns()."""
    tags: dict[str, str]
    metrics: dict[str, float]
    """The values by name, in the stream's order. NaN and the infinities are values like any other."""

    @property
    def time(self) -> datetime:
        """The time in UTC, cut off at the microseconds that a datetime can hold."""
        return _EPOCH + timedelta(microseconds=self.time_ns // 1000)

    @property
    def stream(self) -> tuple[tuple[str, str], ...]:
        """The tags as a key for a dict, to keep state for each stream."""
        return tuple(sorted(self.tags.items()))


Result = Union[Sample, Iterable[Sample], None]
"""What a step makes of a sample: one sample, several, or none."""
