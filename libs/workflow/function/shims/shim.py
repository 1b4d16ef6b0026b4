"""Serves the calls of function.py, beside this file. The protocol is described in frame.go."""

from __future__ import annotations

import json
import math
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
HEADER = struct.Struct(">cII")
PID = os.getpid()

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


def is_away(error: BaseException) -> bool:
    """Whether a request was never sent, or was turned away with 429 or 503, by urllib or a library above sockets."""
    import errno
    import socket

    cause: object = error
    for _ in range(10):
        if not isinstance(cause, BaseException):
            break
        status = getattr(cause, "status", None) or getattr(getattr(cause, "response", None), "status_code", None)
        unreachable = isinstance(cause, OSError) and cause.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH)
        if status in (429, 503) or unreachable or isinstance(cause, (ConnectionRefusedError, socket.gaierror)):
            return True
        reason = getattr(cause, "reason", None)
        if isinstance(reason, TimeoutError):
            return True  # urllib wraps only what goes wrong before the request is out.
        cause = cause.__cause__ or cause.__context__
    return False


def finite(value: object) -> object:
    """Replaces NaN and the infinities, which JSON lacks, with None, as JavaScript does."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def call(handler: Handler, params: bytes) -> tuple[bytes, str]:
    try:
        result = handler(decode(params.decode("utf-8", "replace"))[0])
        if isinstance(result, CoroutineType):
            result = finish(result)
    except SystemExit:
        raise
    except BaseException as error:  # asyncio.CancelledError is no Exception.
        return b"A" if is_away(error) else b"F", describe(error)
    try:
        try:
            return b"V", encode(result)
        except ValueError:
            return b"V", encode(finite(result))
    except (TypeError, ValueError, RecursionError) as error:
        return b"F", f"returned something that is not JSON: {error}"


def send(number: int, kind: bytes, text: str) -> None:
    # A copy that the function has forked must not answer too, or take the next call.
    if os.getpid() != PID:
        os._exit(0)
    # A lone surrogate has no UTF-8, and its backslash form is also its JSON escape.
    body = text.encode("utf-8", "backslashreplace")
    frame = HEADER.pack(kind, number, len(body)) + body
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
        send(0, b"F", describe(error))
        sys.exit(1)
    send(0, b"R", "")

    with open(CALLS, "rb") as calls:
        while header := calls.read(HEADER.size):
            kind, number, size = HEADER.unpack(header)
            send(number, *call(handler if kind == b"C" else dict, calls.read(size)))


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
