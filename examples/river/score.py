"""A step that learns, with river, how one metric follows from the others, and scores how far it strays from that.

Run it with: bitflow-step collect | python3 score.py --in - --checkpoint-dir /tmp/score
"""

import argparse
import math

from river import linear_model, preprocessing, stats  # type: ignore[import-not-found, unused-ignore]

import bitflow


class Model:
    """What is known of one stream."""

    def __init__(self) -> None:
        self.scaler = preprocessing.StandardScaler()
        self.regression = linear_model.BayesianLinearRegression()
        self.usual_error = stats.EWMean(0.01)

    def judge(self, features: dict[str, float], actual: float) -> tuple[float, float]:
        """Return the expected value, and how many times the usual error the actual one is off. Then learn from it."""
        self.scaler.learn_one(features)
        scaled = {**self.scaler.transform_one(features), "": 1.0}  # No metric has that name. It is the intercept.
        expected = self.regression.predict_one(scaled)
        error, usual = abs(actual - expected), self.usual_error.get()
        self.regression.learn_one(scaled, actual)
        self.usual_error.update(error)
        return expected, error / usual if usual else math.nan


class Score:
    def __init__(self, target: str) -> None:
        self.target = target
        self.state: dict[object, Model] = {}  # This outlives the pod.

    def process(self, sample: bitflow.Sample) -> bitflow.Sample:
        # One NaN or infinity would spoil the model for good.
        features = {name: value for name, value in sample.metrics.items() if math.isfinite(value)}
        expected = score = math.nan
        if self.target in features:
            if sample.stream not in self.state:
                self.state[sample.stream] = Model()
            actual = features.pop(self.target)
            expected, score = self.state[sample.stream].judge(features, actual)
        sample.metrics.update(expected=expected, score=score)
        return sample


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags are those of bitflow-step exec.")
    parser.add_argument("--target", default="cpu_percent", help="the metric to predict")
    own, rest = parser.parse_known_args()
    bitflow.run(Score(own.target), args=rest)
