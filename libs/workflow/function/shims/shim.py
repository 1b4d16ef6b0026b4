"""Serves the calls of function.py, beside this file. The protocol is described in frame.go."""

from __future__ import annotations

import json
import os
import struct
import sys
from collections.abc import Callable, Coroutine
from types import CoroutineType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

Handler = Callable[[dict[str, Any]], object]

CALLS, REPLIES = 3, 4
HEADER = struct.Struct(">cI")

decode = json.JSONDecoder().raw_decode
loop: AbstractEventLoop | None = None


def make_encoder() -> Callable[[object], str]:
    """JSONEncoder builds its C encoder anew for each value, which is a quarter of a small call's work."""
    plain = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    try:
        make = vars(json.encoder)["c_make_encoder"]
        chunks = make(None, plain.default, json.encoder.encode_basestring, None, ":", ",", False, False, False)
    except (KeyError, TypeError):  # It is not a documented part of Python.
        return plain.encode
    return lambda value: "".join(chunks(value, 0))


encode = make_encoder()


def load() -> Handler:
    # An import by name, so that pickle and multiprocessing can find the module again.
    handler: Handler | None = getattr(__import__("function"), "handler", None)
    if not callable(handler):
        raise TypeError("the code has to define handler(params)")
    return handler


def finish(coroutine: Coroutine[Any, Any, object]) -> object:
    """Runs a coroutine on a loop that lasts, since clients kept between calls are bound to theirs."""
    global loop
    if loop is None:
        import asyncio  # It takes longer to import than all the rest.

        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
    return loop.run_until_complete(coroutine)


def describe(error: BaseException) -> str:
    """Logs an error's traceback, and returns its gist."""
    import traceback

    traceback.print_exception(type(error), error, error.__traceback__)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if os.path.basename(frame.filename) == "function.py"]
    place = f" (function.py, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {str(error)[:1800]}{place}"


def call(handler: Handler, params: bytes) -> tuple[bytes, str]:
    try:
        result = handler(decode(params.decode("utf-8", "replace"))[0])
        if isinstance(result, CoroutineType):
            result = finish(result)
    except SystemExit:
        raise
    except BaseException as error:  # asyncio.CancelledError is no Exception.
        return b"F", describe(error)
    try:
        return b"V", encode(result)
    except (TypeError, ValueError, RecursionError) as error:
        return b"F", f"returned something that is not JSON: {error}"


def send(kind: bytes, text: str) -> None:
    # A lone surrogate has no UTF-8, and its backslash form is also its JSON escape.
    body = text.encode("utf-8", "backslashreplace")
    frame = HEADER.pack(kind, len(body)) + body
    while frame:
        frame = frame[os.write(REPLIES, frame) :]


def serve() -> None:
    # The function's own children must not hold the pipes.
    os.set_inheritable(CALLS, False)
    os.set_inheritable(REPLIES, False)
    try:
        handler = load()
    except SystemExit:
        raise
    except BaseException as error:
        send(b"F", describe(error))
        sys.exit(1)
    send(b"R", "")

    with open(CALLS, "rb") as calls:
        while header := calls.read(HEADER.size):
            kind, size = HEADER.unpack(header)
            send(*call(handler if kind == b"C" else dict, calls.read(size)))


def main() -> None:
    try:
        serve()
    except SystemExit as leaving:
        # Python itself would first wait for the function's threads, and the caller with it.
        if not isinstance(leaving.code, (int, type(None))):
            print(leaving.code, file=sys.stderr)
            os._exit(1)
        os._exit(leaving.code or 0)


if __name__ == "__main__":
    main()
