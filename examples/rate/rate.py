"""A step that turns each metric into its change per second.

Run it with: bitflow-step exec --state -- python3 rate.py
"""

import json
import os
import sys
from datetime import datetime, timezone
from pathlib import Path

state = Path(os.environ["BITFLOW_STATE_FILE"])
# By tags and metric: the time and the value of the last sample.
last: dict[str, list[float]] = json.loads(state.read_text()) if state.exists() else {}
metrics: list[str] = []

for line in sys.stdin:
    time, tags, *fields = line.rstrip("\n").split(",")
    if time == "time":
        metrics = fields
        print(line, end="")
        continue
    # Before Python 3.11, fromisoformat takes only three or six digits of a fraction.
    seconds, _, fraction = time.partition(".")
    now = datetime.fromisoformat(seconds).replace(tzinfo=timezone.utc).timestamp() + float(f"0.{fraction}")
    rates = []
    for metric, value in zip(metrics, map(float, fields)):
        then, before = last.get(f"{tags},{metric}", (now, value))
        rates.append((value - before) / (now - then) if now > then else float("nan"))
        last[f"{tags},{metric}"] = [now, value]
    print(time, tags, *rates, sep=",")

state.write_text(json.dumps(last))
