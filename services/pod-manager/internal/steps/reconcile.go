package steps

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/hint"
)

// reconcile brings some of a step's pods up to date, and then its status.
func (t *term) reconcile(ctx context.Context, key types.NamespacedName, pods []string) error {
	st := t.step(key)
	d := decide(st, t.observe(st, pods), time.Now())
	t.passOn(ctx, st, d)

	err := errors.Join(t.mark(ctx, d.keep, time.Time{}), t.remove(ctx, st, d.remove), t.create(ctx, st, d.create))
	if st.Spec == nil && len(st.slots) == 0 {
		st.alarm.Stop()
		t.forget(st)
	}
	return errors.Join(err, t.report(ctx, st))
}

// reconsider is reconcile without its writes, which are left to the next one.
func (t *term) reconsider(ctx context.Context, st *step, pods []string) {
	d := decide(st, t.observe(st, pods), time.Now())
	t.passOn(ctx, st, d)
	for _, s := range slices.Concat(d.create, d.keep) {
		t.list.Add(st.key, s.name)
	}
	for _, r := range d.remove {
		t.list.Add(st.key, r.name)
	}
}

// passOn carries out the parts of a decision that need no API server.
func (t *term) passOn(ctx context.Context, st *step, d *decision) {
	t.askForRoom(ctx, st, d.slots)
	for _, pod := range d.hint {
		hint.Send(pod)
	}
	t.wakeStep(st, d.wakeStep)
	for s, at := range d.wake {
		t.wakeSlot(st, s, at)
	}
	for _, s := range d.forget {
		s.alarm.Stop()
	}
}

func (t *term) wakeStep(st *step, at time.Time) { st.alarm.Set(t.list, at, st.key) }

func (t *term) wakeSlot(st *step, s *slot, at time.Time) { s.alarm.Set(t.list, at, st.key, s.name) }
