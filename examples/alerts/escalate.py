"""A function of the alerts example."""

from typing import Any


def handler(alert: dict[str, Any]) -> dict[str, Any]:
    """Make an alert one that wakes somebody."""
    return {**alert, "severity": "critical"}
