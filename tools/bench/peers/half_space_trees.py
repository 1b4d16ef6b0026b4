"""Scores rows with river's HalfSpaceTrees, as its documentation sets it up. detector_peers.go has the protocol."""

import array
import sys
import time

from river import anomaly, compose, preprocessing  # type: ignore[import-not-found]


def main() -> None:
    width = int(sys.argv[1]) + 1
    numbers = array.array("d", sys.stdin.buffer.read())
    rows = [dict(enumerate(numbers[at + 1 : at + width])) for at in range(0, len(numbers), width)]
    model = compose.Pipeline(preprocessing.MinMaxScaler(), anomaly.HalfSpaceTrees(seed=42))
    results = array.array("d")
    start = time.perf_counter()
    for row in rows:
        results.append(model.score_one(row))
        model.learn_one(row)
    results.append(time.perf_counter() - start)
    sys.stdout.buffer.write(results.tobytes())


if __name__ == "__main__":
    main()
