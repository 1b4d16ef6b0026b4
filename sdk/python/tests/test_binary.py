import io
import math
from datetime import datetime, timezone
from typing import Any

import pytest

from bitflow import Sample, _binary


def encoded(*samples: Sample) -> bytes:
    target = io.BytesIO()
    writer = _binary.Writer(target)
    for sample in samples:
        writer.write(sample)
    return target.getvalue()


def decoded(data: bytes) -> list[Sample]:
    return list(_binary.read(io.BytesIO(data)))


def test_the_bytes_are_those_of_the_format() -> None:
    sample = b"X\0\0\0\0\0\0\0\x05host=a\n\x3f\xf0\0\0\0\0\0\0"
    assert encoded(*[Sample(5, {"host": "a"}, {"cpu": 1})] * 2) == b"timB\ntags\ncpu\n\n" + sample * 2


def test_samples_read_back_as_they_were() -> None:
    samples = [
        Sample(-(2**63), {}, {}),
        Sample(2**63 - 1, {"a": "", "b\t\u00a0": "\u2028\x85😀"}, {"tags": math.inf, " ": -math.inf, "\x0b": 5e-324}),
        Sample(0, {}, {"b": 1, "a": 2}),
        Sample(0, {}, {"a": 2, "b": 1}),
    ]
    back = decoded(encoded(*samples))
    assert back == samples
    assert [list(sample.metrics) for sample in back] == [list(sample.metrics) for sample in samples]


def test_a_name_that_comes_twice_keeps_both_values() -> None:
    data = encoded(Sample(0, {}, {"a": 1, "b": 2})).replace(b"\nb\n", b"\na\n")
    (sample,) = decoded(data)
    assert sample.metrics["a"] == 1
    assert encoded(sample) == data


def test_what_a_tag_cannot_carry_becomes_an_underscore() -> None:
    assert decoded(encoded(Sample(0, {"a b": "c=d,\r\n\udcff"}, {})))[0].tags == {"a_b": "c_d____"}


def test_the_time_is_cut_towards_the_past() -> None:
    assert Sample(-1, {}, {}).time == datetime(1969, 12, 31, 23, 59, 59, 999999, timezone.utc)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ((1.5, {}, {}), "time_ns is 1.5"),
        ((2**63, {}, {}), "1678 to 2262"),
        ((0, {"rack": 2}, {}), "the tag 'rack' is 2"),
        ((0, {"a": "x" * _binary.MAX_TAGS_SIZE}, {}), "tags are longer"),
        ((0, {}, [1.0]), "must each be a dict"),
        ((0, {}, {"a": 1, "b": None}), "the metric 'b' is None"),
        ((0, {}, {"a": 10**400}), "no float"),
        ((0, {}, {"a,b": 1}), "'a,b' is no metric name"),
        ((0, {}, {"": 1}), "'' is no metric name"),
        ((0, {}, {"x" * _binary.MAX_HEADER_SIZE: 1}), "bytes of names"),
    ],
)
def test_an_invalid_sample_is_refused_with_nothing_written(fields: tuple[Any, Any, Any], cause: str) -> None:
    target = io.BytesIO()
    with pytest.raises(_binary.InvalidSample, match=cause):
        _binary.Writer(target).write(Sample(*fields))
    assert target.getvalue() == b""


def test_an_input_that_is_cut_short_gives_no_sample() -> None:
    data = encoded(Sample(0, {"host": "a"}, {"cpu": 1}))
    for size in set(range(1, len(data))) - {data.index(b"X")}:
        with pytest.raises(EOFError):
            decoded(data[:size])
