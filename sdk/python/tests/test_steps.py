"""Runs steps as users do. These need bitflow-step on PATH."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

HEADER = "time,tags,n\n"
PATIENCE = 120

COUNTERS = {
    "function": """
        def count(sample, state):
            state["sum"] = sample.metrics["n"] = state["sum"] + sample.metrics["n"]
            return sample
        bitflow.run(count, state={"sum": 0})
    """,
    "attribute": """
        class Count:
            state = 0
            def process(self, sample):
                self.state = sample.metrics["n"] = self.state + sample.metrics["n"]
                return sample
        bitflow.run(Count)
    """,
    "methods": """
        class Count:
            total = 0
            def process(self, sample):
                self.total = sample.metrics["n"] = self.total + sample.metrics["n"]
                return sample
            def save(self): return str(self.total).encode()
            def restore(self, state): self.total = float(state)
        bitflow.run(Count())
    """,
}


def rows(*values: object) -> str:
    return "".join(f"2024-01-01 00:00:00.000000001,host=a,{value}\n" for value in values)


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def write(code: str) -> list[str]:
    """Return the command for a step, whose own code starts on line 2."""
    Path("step.py").write_text("import bitflow\n" + textwrap.dedent(code).lstrip())
    return [sys.executable, "step.py", "--in", "-", "--checkpoint-dir", "state"]


def run(command: list[str], csv: str = HEADER + rows(1)) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=csv, capture_output=True, text=True, timeout=PATIENCE)


def output(command: list[str], csv: str = HEADER + rows(1)) -> str:
    done = run(command, csv)
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextmanager
def running(command: list[str], csv: str) -> Iterator[subprocess.Popen[str]]:
    """Start a step, and wait until it has written as many lines as it was given."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as step:
        try:
            assert step.stdin and step.stdout
            step.stdin.write(csv)
            step.stdin.flush()
            assert all(step.stdout.readline() for _ in csv.splitlines())
            yield step
        finally:
            step.kill()


def test_a_step_returns_one_sample_or_several_or_none() -> None:
    step = write("bitflow.run(lambda s: [None, s, [s, s], (s for _ in range(3))][int(s.metrics['n'])])")
    assert output(step, HEADER + rows(0, 1, 2, 3)) == HEADER + rows(1, 2, 2, 3, 3, 3)


def test_nothing_that_a_step_prints_gets_into_the_stream() -> None:
    step = write("""
        import os
        print("at the start", flush=True)
        def noisy(sample):
            print("from print")
            os.system("echo from a child; cat")
            return sample
        bitflow.run(noisy)
    """)
    done = run(step, HEADER + rows(1, 2))
    assert done.stdout == HEADER + rows(1, 2)
    assert all(text in done.stderr for text in ["at the start", "from print", "from a child"])


@pytest.mark.parametrize("form", COUNTERS)
def test_state_outlives_a_stop(form: str) -> None:
    step = write(COUNTERS[form])
    with running(step, HEADER + rows(1, 2)) as first:
        first.terminate()
        assert first.wait(PATIENCE) == 0
    assert output(step, HEADER + rows(4)) == HEADER + rows(7)


def test_checkpoints_keep_the_program_running_and_outlive_a_kill() -> None:
    step = write("""
        import os
        def count(sample, pids):
            pids.append(f"pid {os.getpid()};")
            sample.metrics["n"] = 10 * len(pids) + len(set(pids))
            return sample
        bitflow.run(count, state=[])
    """)

    def await_checkpoint(samples: int) -> None:
        deadline = time.monotonic() + PATIENCE
        while not any(saved(file).count(b"pid ") == samples for file in Path("state").glob("*.checkpoint")):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def saved(file: Path) -> bytes:
        try:
            return file.read_bytes()
        except FileNotFoundError:  # A newer one has replaced it.
            return b""

    with running([*step, "--checkpoint-interval", "20ms"], HEADER + rows(0)) as first:
        assert first.stdin and first.stdout
        await_checkpoint(1)
        first.stdin.write(rows(0))
        first.stdin.flush()
        assert first.stdout.readline() == rows(21)
        await_checkpoint(2)
    assert output(step) == HEADER + rows(32)


def test_finish_is_called_at_the_end_and_not_at_a_stop() -> None:
    step = write("""
        class Last:
            state = None
            def process(self, sample):
                self.state = sample
                return sample
            def finish(self):
                yield self.state
        bitflow.run(Last)
    """)
    with running(step, HEADER + rows(5)) as first:
        first.send_signal(signal.SIGINT)
        assert first.wait(PATIENCE) == 0
        assert first.stdout and first.stdout.read() == ""
    assert output(step, "") == HEADER + rows(5)


def test_an_exception_names_the_line_and_saves_nothing() -> None:
    step = write("""
        def invert(sample, seen):
            seen.append(1)
            sample.metrics["n"] = len(seen) / sample.metrics["n"]
            return sample
        bitflow.run(invert, state=[])
    """)
    done = run(step, HEADER + rows(2, 0, 4))
    assert (done.returncode, done.stdout) == (1, HEADER + rows(0.5))
    assert 'step.py", line 4, in invert' in done.stderr
    assert "2024-01-01 00:00:00.000000 with the tags {'host': 'a'}" in done.stderr
    assert "_serve.py" not in done.stderr
    assert output(step) == HEADER + rows(1)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f(s):\n  return s.metrics\nbitflow.run(f)", "step.py:2: f gave a sample that cannot be written: it is"),
        ("def f(s):\n  s.metrics['a'] = None\n  yield s\nbitflow.run(f)", "step.py:4: f gave a sample"),
        ("bitflow.run(lambda s, state: s, state=lambda: 0)", "the state cannot be pickled"),
        ("class S:\n  def process(self, s): self.state = 1\nbitflow.run(S)", "must be set in __init__"),
        ("class S:\n  def process(self, s): ...\n  def save(self): ...\nbitflow.run(S)", "both save() and restore()"),
        ("async def f(s): ...\nbitflow.run(f)", "cannot be async"),
        ("bitflow.run(5)", "5 is neither"),
        ("bitflow.run(lambda s: exit(0))", "ended before it had handled all its samples"),
        ("bitflow.run(lambda s: s, args=['--in', '-', 'true'])", '"true" is no flag'),
        ("bitflow.run(lambda s: s, args=[])", "no input: give --in"),
        ("import os\nos.environ['PATH'] = ''\nbitflow.run(lambda s: s)", "bitflow-step is not on PATH"),
    ],
)
def test_a_mistake_is_explained(code: str, message: str) -> None:
    done = run(write(code))
    assert done.returncode == 1
    assert message in done.stderr


def test_a_state_that_the_step_cannot_read_is_kept_for_one_that_can() -> None:
    output(write(COUNTERS["function"]))
    done = run(write(COUNTERS["methods"]))
    assert done.returncode == 1
    assert "cannot be restored: it was saved by another kind of step" in done.stderr
    assert output(write(COUNTERS["function"])) == HEADER + rows(2)


@pytest.mark.parametrize(
    ("flags", "said"),
    [([], "run it with bitflow-step exec --sdk\n"), (["--sdk"], "--sdk --state"), (["--sdk", "--state"], rows(1))],
)
def test_bitflow_step_can_be_the_command(flags: list[str], said: str) -> None:
    write(COUNTERS["function"])
    done = run(["bitflow-step", "exec", *flags, "--in", "-", "--", sys.executable, "step.py"])
    assert said in done.stdout + done.stderr


def test_a_module_with_flags_of_its_own() -> None:
    write("""
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--n", type=float)
        own, rest = parser.parse_known_args()
        bitflow.run(lambda s: bitflow.Sample(s.time_ns, s.tags, {"n": own.n}), args=rest)
    """)
    os.mkdir("steps")
    os.rename("step.py", "steps/__main__.py")
    assert output([sys.executable, "-m", "steps", "--in", "-", "--n", "7"]) == HEADER + rows(7)
