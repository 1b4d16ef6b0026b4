package match_test

import (
	"testing"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

func TestTheDigestChangesExactlyWhenTheSourceListDoes(t *testing.T) {
	all := fixture.Step("all").Type(apiv1.AllToOne).Takes("kind", "raw").Edit(func(s *apiv1.StepSpec) { s.Agent = true })
	raw := func(name string, labels ...string) *fixture.SourceBuilder {
		return fixture.Source(name, append(labels, "kind", "raw")...)
	}
	w, pod := worldOf(steps{all}, raw("a")), podOf("all", "")
	digest := func() uint64 { return w.index.Assignment(pod).GetInputsDigest() }
	first := digest()

	for _, c := range []struct {
		name    string
		edit    func()
		changes bool
	}{
		{"a new source", func() { w.setSource(raw("b").Read()) }, true},
		{"a new URL", func() { w.setSource(raw("b").URL("tcp://moved.invalid:1").Read()) }, true},
		{"a new label", func() { w.setSource(raw("a", "x", "y").Read()) }, false},
		{"an invalid source", func() { w.setSource(raw("c").URL("").Read()) }, false},
		{"an edit of the step", func() { w.setStep(all.Linger("1m").Read()) }, false},
		{"a source that goes", func() { w.deleteSource(key("b")) }, true},
	} {
		before := digest()
		c.edit()
		announced := w.index.Settle().Pods.Has(key(pod))
		if changed := digest() != before; changed != c.changes || changed && !announced {
			t.Errorf("after %s, changed is %t and announced %t, want %t", c.name, changed, announced, c.changes)
		}
	}
	if digest() != first {
		t.Error("the same list has another digest than before")
	}
}
