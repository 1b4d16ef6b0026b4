package lifecycle

import (
	"strings"
	"testing"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

func ready(t *testing.T, redundancy, groups int) *world {
	w := newWorld(redundancy, groups)
	w.expect(t, "", "")
	return w
}

// expect runs the world, and checks where it ends up, and which nodes were stopped while they served.
func (w *world) expect(t *testing.T, message, stops string) {
	t.Helper()
	w.stops = nil
	step := w.settle(300)
	if got := strings.Join(w.stops, " "); w.violation != "" || got != stops || !strings.Contains(step.Message, message) || message == "" && step.Reason != "" {
		t.Fatalf("it ended with %q after stopping %q, want %q after %q. %s", step.Message, got, message, stops, w.violation)
	}
}

func TestAChangeRollsManagementThenDataThenSQLNodes(t *testing.T) {
	for _, edit := range []func(*spec){func(s *spec) { s.setting++ }, func(s *spec) { s.image++ }, func(s *spec) { s.layout++ }} {
		w := ready(t, 2, 2)
		w.edit(edit)
		w.expect(t, "", "mgmd-0 mgmd-1 ndbd-0 ndbd-1 ndbd-2 ndbd-3 mysqld-0 mysqld-1")
	}
}

func TestABadSettingStopsAtTheFirstDataNodeAndTakingItBackRestartsNoOther(t *testing.T) {
	w := ready(t, 2, 2)
	w.edit(func(s *spec) { s.setting = bad })
	w.expect(t, "ndbd-0", "mgmd-0 mgmd-1 ndbd-0")
	w.edit(func(s *spec) { s.setting = 1 })
	w.expect(t, "", "mgmd-0 mgmd-1")
}

func TestNoDataNodeIsStoppedWhileAnotherStarts(t *testing.T) {
	w := ready(t, 2, 2)
	w.member(data, 3).hangs = true
	w.member(data, 3).restart()
	w.edit(func(s *spec) { s.setting++ })
	w.expect(t, "", "mgmd-0 mgmd-1 ndbd-0 ndbd-1 ndbd-2 mysqld-0 mysqld-1")
}

func TestASilentAgentIsNotTakenForANodeThatIsDown(t *testing.T) {
	w := ready(t, 2, 1)
	w.member(data, 1).silent = true
	w.edit(func(s *spec) { s.image++ })
	w.expect(t, "waiting for ndbd-1", "mgmd-0 mgmd-1")
}

func TestWithOneReplicaAChangeWaitsUntilAFullRestartIsAllowed(t *testing.T) {
	w := ready(t, 1, 2)
	w.edit(func(s *spec) { s.setting++ })
	w.expect(t, "allowFullRestart", "mgmd-0")
	w.spec.fullRestart = true
	w.expect(t, "", "mysqld-0 mysqld-1")
}

func TestNoNodeIsWipedWhileItsWholeGroupIsDown(t *testing.T) {
	w := ready(t, 2, 1)
	w.end(w.member(data, 0), pb.State_STATE_FAILED)
	w.end(w.member(data, 1), pb.State_STATE_FAILED)
	w.edit(func(s *spec) { s.layout++ })
	w.expect(t, "take the change back", "")
	w.edit(func(s *spec) { s.layout-- })
	w.expect(t, "", "")
}

func TestAFailedReorganizationIsShownBeforeItIsTriedAgain(t *testing.T) {
	w := ready(t, 2, 2)
	w.reorganizedFor, w.member(servers, 0).reorganization = 2, &pb.Reorganization{DataNodes: 4, Table: "a.b", Error: "out of memory"}
	c := w.observe()
	if step := Next(c); step.Action != None || !strings.Contains(step.Message, "a.b failed, and will be tried again: out of memory") {
		t.Errorf("got %+v", step)
	}
	c.FailedFor = retryAfter
	if step := Next(c); step.Action != Reorganize {
		t.Errorf("got %+v", step)
	}
}
