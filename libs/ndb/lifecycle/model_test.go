package lifecycle

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

var (
	events = flag.Int("events", 10_000, "how many edits and faults the model test makes for each redundancy")
	seed   = flag.Uint64("seed", 1, "the model test's first seed")
)

func TestEditsAndFaultsKeepTheInvariants(t *testing.T) {
	const perCluster = 25
	if testing.Short() {
		*events /= 10
	}
	for redundancy := 1; redundancy <= 4; redundancy++ {
		t.Run(fmt.Sprint("redundancy ", redundancy), func(t *testing.T) {
			stops := 0
			for run := range uint64(*events / perCluster) {
				r := rand.New(rand.NewPCG(*seed+run, uint64(redundancy)))
				w := newWorld(redundancy, 1+r.IntN(2))
				var story []string
				for range perCluster {
					story = append(story, w.disturb(r))
					w.runFor(r, r.IntN(40))
				}
				step := w.recover()
				if problem := w.violation + step.Message + w.unsettled(); problem != "" {
					t.Fatalf("with -seed %d, after %q: %s", *seed+run, story, problem)
				}
				stops += len(w.stops)
			}
			if stops < *events/10 {
				t.Errorf("only %d nodes were restarted while they served, which tests little", stops)
			}
		})
	}
}

// disturb makes an edit or a fault.
func (w *world) disturb(r *rand.Rand) string {
	all := slices.Concat(w.members[:]...)
	m := w.member(managers, 0)
	if len(all) > 0 {
		m = all[r.IntN(len(all))]
	}
	what := []string{"setting", "setting", "layout", "image", "bad setting", "bad image", "grow", "servers", "allow", "backup", "crash", "evict", "lose disk", "hang", "silence", "mend"}[r.IntN(16)]
	switch what {
	case "setting":
		w.edit(func(s *spec) { s.setting = 1 + r.IntN(3) })
	case "layout":
		if w.redundancy > 1 { // The schema refuses it otherwise.
			w.edit(func(s *spec) { s.layout = 1 + r.IntN(2) })
		}
	case "image":
		w.edit(func(s *spec) { s.image = 1 + r.IntN(3) })
	case "bad setting":
		w.edit(func(s *spec) { s.setting = bad })
	case "bad image":
		w.edit(func(s *spec) { s.image = bad })
	case "grow":
		w.edit(func(s *spec) { s.nodes = min(s.nodes+w.redundancy, 4*w.redundancy) })
	case "servers":
		w.edit(func(s *spec) { s.servers = r.IntN(4) })
	case "allow":
		w.spec.fullRestart = !w.spec.fullRestart
	case "backup":
		w.busy = !w.busy && r.IntN(3) == 0
	case "crash", "evict", "lose disk":
		// With a whole group down while its nodes differ in their layout, only a person can say which files count.
		mixed := slices.ContainsFunc(w.members[data], func(m *member) bool { return m.layout != w.spec.layout })
		alone := m.kind == data && !slices.ContainsFunc(w.group(m), func(mate *member) bool { return mate != m && mate.live() && !mate.terminating })
		if m.pod == nil || m.state == pb.State_STATE_UNSPECIFIED || alone && (mixed || what != "crash") {
			break
		}
		w.end(m, pb.State_STATE_FAILED)
		m.terminating = what != "crash"
		if what == "lose disk" {
			m.layout, m.hasRows = 0, false
		}
	case "hang":
		m.hangs = m.kind == data
	case "silence":
		m.silent = true
	case "mend":
		w.mend()
	}
	return what + " " + m.name()
}

// runFor lets some nodes be slow, and kills the manager now and then between its writes and its action.
func (w *world) runFor(r *rand.Rand, rounds int) {
	for range rounds {
		for _, m := range slices.Concat(w.members[:]...) {
			if r.IntN(4) > 0 {
				w.tick(m)
			}
			m.silent = m.silent && r.IntN(20) > 0
		}
		w.reconcile(r.IntN(5) > 0)
	}
}

// mend corrects the spec, and ends the faults that end by themselves.
func (w *world) mend() {
	w.edit(func(s *spec) { s.setting, s.image = max(s.setting, 1), max(s.image, 1) })
	w.busy = false
	for _, m := range slices.Concat(w.members[:]...) {
		m.silent = false
	}
}

// recover does what the status asks of a person.
func (w *world) recover() Step {
	w.mend()
	w.edit(func(s *spec) { s.fullRestart, s.servers = true, max(s.servers, 1) })
	step := w.settle(2000)
	if waiting := slices.IndexFunc(w.members[data], func(m *member) bool { return m.state == pb.State_STATE_WAITING_FOR_WIPE }); waiting >= 0 && !w.running() {
		w.edit(func(s *spec) { s.layout = w.members[data][waiting].layout })
		step = w.settle(2000)
	}
	return step
}
