package steps

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/rollout"
)

// reconcile brings some of a step's pods up to date, and then its status.
func (t *term) reconcile(ctx context.Context, key types.NamespacedName, pods []string) error {
	st := t.step(key)
	slots := t.observe(st, pods)
	slots = append(slots, t.takeTurns(st)...)
	t.askForRoom(ctx, st, slots)

	work := t.plan(st, slots)
	err := errors.Join(t.mark(ctx, work.keep, time.Time{}), t.remove(ctx, st, work.remove), t.create(ctx, st, work.create))
	t.tidy(st, slots)
	return errors.Join(err, t.report(ctx, st))
}

func (t *term) wakeStep(st *step, at time.Time) { st.alarm.Set(t.list, at, st.key) }

func (t *term) wakeSlot(st *step, s *slot, at time.Time) { s.alarm.Set(t.list, at, st.key, s.name) }

// tidy forgets the slots that are vacant, and the step once nothing is left of it.
func (t *term) tidy(st *step, slots []*slot) {
	for _, s := range slots {
		if s.State == rollout.Vacant {
			s.alarm.Stop()
			delete(st.slots, s.name)
		}
	}
	if st.Spec == nil && len(st.slots) == 0 {
		st.alarm.Stop()
		t.forget(st)
	}
}
