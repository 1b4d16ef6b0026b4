"""A function of the example workflow."""


def handler(params: dict[str, float]) -> dict[str, float]:
    """Add how many times the mean the peak is."""
    mean = params["mean"]
    return {**params, "ratio": params["peak"] / mean if mean else 0}
