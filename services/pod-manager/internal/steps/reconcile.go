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
func (l *leader) reconcile(ctx context.Context, key types.NamespacedName, pods []string) error {
	st := l.step(key)
	d := decide(st, l.observe(st, pods), time.Now())
	l.passOn(ctx, st, d)

	err := errors.Join(l.mark(ctx, d.keep, time.Time{}), l.amend(ctx, st, d.amend),
		l.remove(ctx, st, d.remove), l.create(ctx, st, d.create), l.askForNode(ctx, st))
	if st.Spec == nil && len(st.slots) == 0 {
		st.alarm.Stop()
		l.forget(st)
	}
	return errors.Join(err, l.report(ctx, st))
}

// reconsider is reconcile without its writes, which are left to the next one.
func (l *leader) reconsider(ctx context.Context, st *step, pods []string) {
	d := decide(st, l.observe(st, pods), time.Now())
	l.passOn(ctx, st, d)
	for _, s := range slices.Concat(d.create, d.keep, d.amend) {
		l.list.Add(st.key, s.name)
	}
	for _, r := range d.remove {
		l.list.Add(st.key, r.name)
	}
}

// passOn carries out the parts of a decision that write nothing.
func (l *leader) passOn(ctx context.Context, st *step, d *decision) {
	l.learnAdmission(ctx, st, d.slots)
	l.requestCapacity(ctx, st, d.slots)
	for _, pod := range d.hint {
		hint.Send(pod)
	}
	l.wakeStep(st, d.wakeStep)
	for s, at := range d.wake {
		l.wakeSlot(st, s, at)
	}
	for _, s := range d.forget {
		s.alarm.Stop()
	}
}

func (l *leader) wakeStep(st *step, at time.Time) { st.alarm.Set(l.list, at, st.key) }

func (l *leader) wakeSlot(st *step, s *slot, at time.Time) { s.alarm.Set(l.list, at, st.key, s.name) }
