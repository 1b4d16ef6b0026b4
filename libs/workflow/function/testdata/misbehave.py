"""Does what params["do"] says, and otherwise returns its parameters."""

import os
import subprocess
import sys
import time
from typing import Any

print("loading")


def handler(params: dict[str, Any]) -> object:
    match params.get("do"):
        case "throw":
            raise ValueError("boom")
        case "exit":
            sys.exit(3)
        case "crash":
            os.kill(os.getpid(), 9)
        case "hang":
            print("hanging")
            while True:
                time.sleep(1)
        case "print":
            print("V\0\0\0\1" + "x" * 200_000)
            print("to stderr", file=sys.stderr)
        case "hoard":
            held = b"x" * (200 << 20)
            del held
        case "spawn":
            return subprocess.Popen(params["command"]).pid
        case "huge":
            return "x" * (5 << 20)
        case "unencodable":
            return {1, 2}
        case "env":
            return dict(os.environ)
        case "pid":
            return os.getpid()
        case "await":
            while not os.path.exists(params["file"]):
                time.sleep(0.005)
    return params
