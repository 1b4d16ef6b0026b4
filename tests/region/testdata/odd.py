"""The stage "odd" in Python. It makes each number from its state, so that a wrong state gives a wrong sum."""

import os
from pathlib import Path

import bitflow


class Odd:
    state = -1
    announced = False

    def process(self, sample: bitflow.Sample) -> bitflow.Result:
        if not self.announced:
            self.announced = True
            written = Path(os.environ["REGION_TEST_CONTROL"], "odd.pid.new")
            written.write_text(str(os.getpid()))
            written.rename(written.with_suffix(""))
        if sample.metrics["n"] % 2 == 0:
            return None
        self.state += 2
        return bitflow.Sample(sample.time_ns, sample.tags, {"n": self.state})


bitflow.run(Odd)
