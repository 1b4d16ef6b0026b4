package region_test

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"testing"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

// A trap keeps a region in one state. It is given who is to be killed there, and returns what lets the region go.
type trap func(p *pipeline, victim string) (spring func())

var traps = map[apiv1.RegionState]trap{
	apiv1.RegionStarted: nil, // There is no way back to it, so it is held from the start until all are killed.
	apiv1.RegionProcessing: func(p *pipeline, _ string) func() {
		r := p.region()
		p.Patch(r, "spec: {trigger: step}")
		p.await("without a period", func(s apiv1.RegionStatus) bool { return s.ObservedGeneration == r.Generation })
		return func() { p.Patch(r, "spec: {trigger: periodic}") }
	},
	// Two members have saved, one is saving, and the last has one marker of two.
	apiv1.RegionDraining: func(p *pipeline, _ string) func() {
		p.hold("even", holdSave)
		rig.Eventually(p.t, func() error { return rig.Equal("even is held", true, p.has("even", holdSave+reached)) })
		return func() { p.release("even", holdSave) }
	},
	// A frozen process answers no roll call.
	apiv1.RegionUnhealthy: func(p *pipeline, victim string) func() {
		frozen := p.pid("sum")
		if victim == "sum" {
			frozen = p.pid("odd")
		}
		rig.Must(p.t, syscall.Kill(frozen, syscall.SIGSTOP))
		p.t.Cleanup(func() {
			if p.t.Failed() {
				_ = syscall.Kill(frozen, syscall.SIGCONT)
			}
		})
		p.hold("count", refuseLoad)
		p.requestReset()
		return func() {
			p.release("count", refuseLoad)
			rig.Must(p.t, syscall.Kill(frozen, syscall.SIGCONT))
		}
	},
	apiv1.RegionResetting: func(p *pipeline, _ string) func() {
		p.hold("odd", holdLoad)
		p.requestReset()
		return func() { p.release("odd", holdLoad) }
	},
	apiv1.RegionFailed: func(p *pipeline, _ string) func() {
		p.hold("sum", refuseLoad)
		p.requestReset()
		return func() {
			p.release("sum", refuseLoad)
			p.requestReset()
		}
	},
}

// Six regions go through this side by side, each with a state of its own.
func TestTheSumIsExactWhoeverIsKilledInWhateverState(t *testing.T) {
	pipelines := map[apiv1.RegionState]*pipeline{}
	for state := range traps {
		pipelines[state] = newPipeline(t)
	}
	phase := func(name string, do func(p *pipeline, state apiv1.RegionState)) {
		var running sync.WaitGroup
		for state, p := range pipelines {
			running.Go(func() { t.Run(fmt.Sprint(name, " ", state), func(t *testing.T) { do(p.in(t), state) }) })
		}
		if running.Wait(); t.Failed() {
			t.FailNow()
		}
	}
	// catch brings a region into its state, with samples in its last checkpoint and more on their way.
	catch := func(p *pipeline, state apiv1.RegionState, victim string) (spring func()) {
		spring = func() {}
		if traps[state] != nil {
			p.awaitCheckpoint()
			spring = traps[state](p, victim)
		}
		p.awaitState(state)
		return spring
	}

	pipelines[apiv1.RegionStarted].hold("sum", holdStart)
	phase("members in", func(p *pipeline, state apiv1.RegionState) {
		p.start("{startStep: count, period: 1}")
		for _, victim := range stages {
			spring := catch(p, state, victim)
			p.kill(victim)
			spring()
		}
	})

	// One kill of the coordinator meets all six states.
	var caught, killed sync.WaitGroup
	caught.Add(len(traps))
	killed.Go(func() {
		if caught.Wait(); !t.Failed() {
			t.Run("kill", func(t *testing.T) { cluster.Signal(t, os.Kill, rig.Coordinator) })
		}
	})
	phase("the coordinator in", func(p *pipeline, state apiv1.RegionState) {
		spring := func() func() {
			defer caught.Done()
			return catch(p, state, rig.Coordinator)
		}()
		killed.Wait()
		if spring(); state == apiv1.RegionStarted {
			p.release("sum", holdStart)
		}
		p.awaitCheckpoint()
		p.finish()
	})
}
