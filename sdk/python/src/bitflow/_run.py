"""Starts a step: first `bitflow-step exec`, which then starts the same program again to do the work."""

from __future__ import annotations

import os
import shutil
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar, overload

from . import _stdout
from ._sample import Result, Sample
from ._serve import serve
from ._step import NO_STATE, Adapter, Step

_INPUT, _OUTPUT = 3, 4

S = TypeVar("S")


@overload
def run(step: Step | type[Step] | Callable[[Sample], Result], *, args: Sequence[str] | None = None) -> NoReturn: ...
@overload
def run(step: Callable[[Sample, S], Result], *, state: S, args: Sequence[str] | None = None) -> NoReturn: ...
def run(step: Any, *, state: Any = NO_STATE, args: Sequence[str] | None = None) -> NoReturn:
    """Run a step until its inputs end or it is stopped, and exit.

    step: A function of a sample, or a Step or its class.
    state: For a function, its second argument. It is pickled for each checkpoint, and this is its value until then.
    args: The flags for `bitflow-step exec`, such as --in and --out. The default is the whole command line.
    """
    adapter = Adapter(step, state)
    mark = os.environ.pop("BITFLOW_MARK", None)
    if mark is None:
        _become_bitflow_step(adapter.stateful, sys.argv[1:] if args is None else args)
    if not mark:
        sys.exit("This step is built on the Python SDK: run it with bitflow-step exec --sdk")
    state_file = os.environ.get("BITFLOW_STATE_FILE")
    if adapter.stateful and not state_file:
        sys.exit("This step has state: run it with bitflow-step exec --sdk --state")

    for descriptor in (_INPUT, _OUTPUT):
        os.set_inheritable(descriptor, False)  # A child that outlived the step would hold its output open.
    for stop in (signal.SIGTERM, signal.SIGINT):
        # systemd, for one, signals every process. The stop comes through the input, after a last checkpoint.
        signal.signal(stop, lambda *_: None)
    with open(_INPUT, "rb") as source, open(_OUTPUT, "wb") as target:
        sys.exit(serve(adapter, source, target, mark, Path(state_file) if state_file else None))


def _become_bitflow_step(stateful: bool, args: Sequence[str]) -> NoReturn:
    """Replace this process, so that signals and the exit code need no passing on."""
    if sys.argv[0] in ("", "-"):
        sys.exit("A step has to be in a file, since it is started a second time")
    program = shutil.which("bitflow-step")
    if not program:
        sys.exit("bitflow-step is not on PATH. In Bitflow's checkout, `make bin/bitflow-step` builds it")
    flags = ["--sdk", "--state"] if stateful else ["--sdk"]
    _stdout.give_back()
    os.execv(program, [program, "exec", *flags, *args, "--", sys.executable, *_own_arguments()])


def _own_arguments() -> list[str]:
    if sys.version_info >= (3, 10):
        return sys.orig_argv[1:]
    module = sys.modules["__main__"].__spec__
    return ["-m", module.name, *sys.argv[1:]] if module else sys.argv
