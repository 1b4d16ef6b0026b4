"""Bitflow's binary format, as `bitflow-step exec --sdk` writes and reads it."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from ._sample import Sample

_HEADER = b"timB\ntags\n"
_SAMPLE = b"X"
_TIME = struct.Struct(">q")

# The limits of libs/stream. They are checked here too, where the step's line is still known.
MAX_METRICS = 1_000_000
MAX_HEADER_SIZE = 32 << 20
MAX_TAGS_SIZE = 1 << 20

# The format has no escapes. A lone surrogate is Python's form of a byte that is not UTF-8.
_UNWRITABLE_IN_TAG = re.compile("[= ,\r\n\ud800-\udfff]")
_UNWRITABLE_IN_NAME = re.compile("[,\r\n\ud800-\udfff]")


class InvalidSample(ValueError):
    """A sample that no stream can carry."""


class _Repeated(str):
    """A name that a header has had before. It equals only itself, so that a dict keeps its value too."""

    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other

    def __hash__(self) -> int:
        return id(self)


def read(source: BinaryIO) -> Iterator[Sample]:
    """Yield each sample as soon as its last byte has arrived."""
    names: list[str] = []
    values = struct.Struct("")
    while kind := source.read(1):
        if kind == _SAMPLE:
            (time_ns,) = _TIME.unpack(_exactly(source, _TIME.size))
            tags = parse_tags(_line(source))
            yield Sample(time_ns, tags, dict(zip(names, values.unpack(_exactly(source, values.size)))))
        elif kind + _exactly(source, len(_HEADER) - 1) == _HEADER:
            names = _distinct(list(iter(lambda: _line(source), "")))
            values = struct.Struct(f">{len(names)}d")
        else:
            raise ValueError("the input is not in Bitflow's binary format")


def parse_tags(text: str) -> dict[str, str]:
    # Only the space separates: split() would take a tab or a no-break space in a value for one too.
    return dict(pair.split("=") for pair in text.split(" ") if pair)


def _exactly(source: BinaryIO, size: int) -> bytes:
    data = source.read(size)
    if len(data) < size:
        raise EOFError("the input ends inside a sample or a header")
    return data


def _line(source: BinaryIO) -> str:
    line = source.readline()
    if not line.endswith(b"\n"):
        raise EOFError("the input ends inside a sample or a header")
    return line[:-1].decode()


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        seen: set[str] = set()
        for i, name in enumerate(names):
            if name in seen:
                names[i] = _Repeated(name)
            seen.add(name)
    return names


class Writer:
    """Writes samples, each with a header if its names differ from the last one's."""

    def __init__(self, target: BinaryIO) -> None:
        self._target = target
        self._names: list[str] | None = None

    def write(self, sample: object) -> None:
        """Write and flush. After an InvalidSample, nothing has been written."""
        if not isinstance(sample, Sample):
            raise InvalidSample(f"it is of the type {type(sample).__name__}, and not a bitflow.Sample")
        if not isinstance(sample.metrics, dict) or not isinstance(sample.tags, dict):
            raise InvalidSample("its tags and its metrics must each be a dict")
        names = list(sample.metrics)
        header = b"" if names == self._names else _header(names)
        self._target.write(b"".join((header, _SAMPLE, _time(sample), _tags(sample), b"\n", _values(sample))))
        self._target.flush()
        self._names = names


def _header(names: list[str]) -> bytes:
    for name in names:
        if not isinstance(name, str) or not name or _UNWRITABLE_IN_NAME.search(name):
            raise InvalidSample(f"{name!r:.200} is no metric name, which is text without a comma or a line break")
    lines = "\n".join([*names, ""]).encode()
    if len(names) > MAX_METRICS or len(lines) > MAX_HEADER_SIZE:
        raise InvalidSample(f"it has more than {MAX_METRICS} metrics, or {MAX_HEADER_SIZE} bytes of names")
    return _HEADER + lines + b"\n"


def _time(sample: Sample) -> bytes:
    try:
        return _TIME.pack(sample.time_ns)
    except struct.error:
        raise InvalidSample(f"time_ns is {sample.time_ns!r}, and not an int for the years 1678 to 2262") from None


def _tags(sample: Sample) -> bytes:
    pairs = []
    for key, value in sample.tags.items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise InvalidSample(f"the tag {key!r:.200} is {value!r:.200}, but keys and values must be str")
        pairs.append(f"{_UNWRITABLE_IN_TAG.sub('_', key)}={_UNWRITABLE_IN_TAG.sub('_', value)}")
    text = " ".join(pairs).encode()
    if len(text) > MAX_TAGS_SIZE:
        raise InvalidSample(f"its tags are longer than {MAX_TAGS_SIZE} bytes")
    return text


def _values(sample: Sample) -> bytes:
    try:
        return struct.pack(f">{len(sample.metrics)}d", *sample.metrics.values())
    except (struct.error, OverflowError):
        name, value = next(item for item in sample.metrics.items() if not _is_number(item[1]))
        raise InvalidSample(f"the metric {name!r:.200} is {value!r:.200}, which is no float") from None


def _is_number(value: object) -> bool:
    try:
        struct.pack(">d", value)
    except (struct.error, OverflowError):
        return False
    return True
