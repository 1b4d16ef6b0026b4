"""The forms that a step can have, and what is kept of each in a checkpoint."""

from __future__ import annotations

import inspect
import pickle
from collections.abc import Callable
from typing import Any, Protocol

from ._sample import Result, Sample


class Step(Protocol):
    """An object with a method process. It needs no base class, and may also have these:

    - An attribute `state`, which is pickled for each checkpoint, and replaced when one is restored.
    - Instead, the methods `save() -> bytes` and `restore(state: bytes)`.
    - A method `finish() -> Result`, which is called when the inputs have ended, but not at a stop.
    """

    def process(self, sample: Sample, /) -> Result: ...


class StepError(Exception):
    """A mistake for which there is no line to blame."""


NO_STATE: Any = object()

# A stored state starts with one of these, so that a step which changes its way is not given the other's bytes.
_PICKLED = b"pickle\n"
_OWN = b"bytes\n"


class Adapter:
    """Gives a function and an object the same face."""

    def __init__(self, step: Any, state: Any = NO_STATE) -> None:
        if isinstance(step, type):
            step = step()
        self.state = state
        self._given = state is not NO_STATE
        self._holder = self if self._given else step
        if hasattr(step, "process") and self._given:
            raise TypeError("state= is for a function; an object keeps its state in self.state")
        self.function: Callable[..., Result] = getattr(step, "process", step)
        if not callable(self.function):
            raise TypeError(f"a step is a function, or has a method process; {step!r:.200} is neither")
        if inspect.iscoroutinefunction(self.function) or inspect.isasyncgenfunction(self.function):
            raise TypeError("a step cannot be async")
        self.finish: Callable[[], Result] | None = getattr(step, "finish", None)
        self._saves_itself = hasattr(self._holder, "save") and not self._given
        if not self._given and self._saves_itself != hasattr(step, "restore"):
            raise TypeError("a step has both save() and restore(), or neither")
        self.stateful = self._saves_itself or hasattr(self._holder, "state")

    def process(self, sample: Sample) -> Result:
        return self.function(sample, self.state) if self._given else self.function(sample)

    def save(self) -> bytes:
        if self._saves_itself:
            saved = self._holder.save()
            if not isinstance(saved, bytes):
                raise StepError(f"save() must return bytes, not {type(saved).__name__}")
            return _OWN + saved
        if not self.stateful:
            if hasattr(self._holder, "state"):
                raise StepError("self.state must be set in __init__, or no checkpoint would have it")
            return b""
        try:
            return _PICKLED + pickle.dumps(self._holder.state)
        except Exception as error:
            raise StepError(f"the state cannot be pickled: {error}") from error

    def restore(self, stored: bytes) -> None:
        form = _OWN if self._saves_itself else _PICKLED
        try:
            if not stored.startswith(form):
                raise ValueError("it was saved by another kind of step")
            if self._saves_itself:
                self._holder.restore(stored[len(form) :])
            else:
                self._holder.state = pickle.loads(stored[len(form) :])
        except Exception as error:
            raise StepError(
                f"the state in the checkpoint cannot be restored: {error}. "
                "Go back to the code that saved it, or empty the checkpoint folder to start afresh"
            ) from error
