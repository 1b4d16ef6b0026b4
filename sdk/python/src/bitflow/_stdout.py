"""Keeps what a program prints before it calls run() out of the stream.

`python step.py` hands its standard output over to bitflow-step, whose default is to write samples there. Code at the
top of step.py has run by then, so this has to happen on import. It does only in a process that was given an input.
"""

import os
import sys

_STDOUT, _STDERR = 1, 2


def _has_input() -> bool:
    return "BITFLOW_DATA_SOURCE" in os.environ or any(word.partition("=")[0] == "--in" for word in sys.argv[1:])


_kept = None
if _has_input() and "BITFLOW_MARK" not in os.environ:
    _kept = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)


def give_back() -> None:
    """Undo that. What print() has buffered stays behind, and is printed when the program starts again."""
    if _kept is not None:
        os.dup2(_kept, _STDOUT)
