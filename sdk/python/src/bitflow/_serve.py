"""The loop of a step under `bitflow-step exec --sdk`. tools/bitflow-step/internal/program is the other side."""

from __future__ import annotations

import inspect
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from . import _binary
from ._sample import Result, Sample
from ._step import Adapter, StepError


def serve(step: Adapter, source: BinaryIO, target: BinaryIO, mark: str, state_file: Path | None) -> int:
    """Handle samples until the input ends or the step fails, and return the exit code."""
    writer, mark_tags = _binary.Writer(target), _binary.parse_tags(mark)
    handling = None
    try:
        if state_file and state_file.exists():
            step.restore(state_file.read_bytes())
        else:
            step.save()  # A state that cannot be saved should fail now, and not at the first checkpoint.
        for sample in _binary.read(source):
            if sample.tags != mark_tags:
                handling = Sample(sample.time_ns, sample.tags.copy(), {})  # The step may change the sample.
                _emit(writer, step.process(sample), step.function)
                handling = None
                continue
            if sample.metrics["finish"] and step.finish:
                _emit(writer, step.finish(), step.finish)
            state = step.save()
            if state_file:
                state_file.write_bytes(state)
            writer.write(sample)
    except Exception as error:
        _report(error, handling)
        return 1
    return 0


def _emit(writer: _binary.Writer, result: Result, origin: Callable[..., Result]) -> None:
    if result is None:
        return
    # A dict of metrics is an easy mistake, and should be named as one rather than taken for a list of its keys.
    for sample in result if isinstance(result, Iterable) and not isinstance(result, dict) else [result]:
        try:
            writer.write(sample)
        except _binary.InvalidSample as error:
            raise StepError(f"{_place(result, origin)} gave a sample that cannot be written: {error}") from None


def _place(result: Result, origin: Callable[..., Result]) -> str:
    """Name the line of a yield or else, as the function has returned, that of its def."""
    if inspect.isgenerator(result) and result.gi_frame:
        return f"{result.gi_code.co_filename}:{result.gi_frame.f_lineno}: {result.gi_code.co_name}"
    code = getattr(inspect.unwrap(origin), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}: {code.co_name}" if code else repr(origin)


def _report(error: Exception, handling: Sample | None) -> None:
    """Print the user's part of the traceback, and what the step was working on."""
    cause = error.__cause__ if isinstance(error, StepError) else error
    if cause:
        frames = cause.__traceback__
        while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
            frames = frames.tb_next
        traceback.print_exception(type(cause), cause, frames)
    if isinstance(error, StepError):
        print(error, file=sys.stderr)
    if handling:
        where = f"{handling.time:%Y-%m-%d %H:%M:%S.%f} with the tags {handling.tags!r:.200}"
        print(f"The step failed on the sample of {where}", file=sys.stderr)
