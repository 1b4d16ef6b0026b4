"""A function of the alerts example."""

from typing import Any


def handler(sample: dict[str, Any]) -> dict[str, Any]:
    """Make an alert of a sample that the detector has flagged."""
    return {
        "time": sample["time"],
        "host": sample["tags"].get("host", "unknown"),
        "score": sample["metrics"]["anomaly_score"],
        "severity": "warning",
    }
