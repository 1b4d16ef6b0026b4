"""Write a Bitflow step in Python.

    import bitflow

    def fahrenheit(sample: bitflow.Sample) -> bitflow.Sample:
        sample.metrics["fahrenheit"] = sample.metrics["celsius"] * 1.8 + 32
        return sample

    if __name__ == "__main__":
        bitflow.run(fahrenheit)

The endpoints, the agent, checkpoints and regions are those of `bitflow-step exec`, which has to be on PATH.
"""

from ._run import run
from ._sample import Result, Sample
from ._step import Step

__all__ = ["Result", "Sample", "Step", "run"]
