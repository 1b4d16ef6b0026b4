package main_test

import (
	"os"
	"testing"
)

func TestReplayKeepsItsPlaceInTheSameRecordingOnly(t *testing.T) {
	dir, file := t.TempDir(), fileWith(t, firstHalf)
	for _, run := range [][2]string{
		{firstHalf, firstHalf},
		{firstHalf + secondHalf, secondHalf},
		{secondHalf, secondHalf},
	} {
		check(t, os.WriteFile(file, []byte(run[0]), 0o600))
		if got := command(t, "replay", "--in", file, "--checkpoint-dir", dir).start().succeed(); got != run[1] {
			t.Errorf("of %q it played %q, want %q", run[0], got, run[1])
		}
	}
}

func TestAStopCostsReplayNoSample(t *testing.T) {
	args := []string{"replay", "--in", fileWith(t, twoSamples), "--checkpoint-dir", t.TempDir()}
	waiting := command(t, append(args, "--out", "listen://:0")...).start()
	waiting.address()
	waiting.stop()
	if got := command(t, args...).start().succeed(); got != twoSamples {
		t.Errorf("after a run without a client it played %q, want all", got)
	}
}

func TestAStopWhileReplaySeeksKeepsItsPlace(t *testing.T) {
	dir, file := t.TempDir(), fileWith(t, numbers(1, 7000))
	command(t, "replay", "--in", file, "--checkpoint-dir", dir).start().succeed()

	seeking := command(t, "replay", "--in", "-", "--checkpoint-dir", dir)
	send(t, seeking.feed(), numbers(1, 6000)) // More than a pipe holds, so it has begun.
	seeking.stop()
	if got := command(t, "replay", "--in", file, "--checkpoint-dir", dir).start().succeed(); got != "" {
		t.Errorf("it played %d bytes again\n%s", len(got), &seeking.stderr)
	}
}
