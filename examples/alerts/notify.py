"""A function of the alerts example."""

import json
import os
import urllib.request
from typing import Any


def handler(alert: dict[str, Any]) -> dict[str, Any]:
    """Post an alert to the webhook."""
    request = urllib.request.Request(
        os.environ["WEBHOOK_URL"],
        data=json.dumps(alert).encode(),
        headers={"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=10) as response:
        return {"status": response.status}
