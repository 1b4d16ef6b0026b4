package region_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
)

// The test's own program is also the pods': with envControl set, it is a step of
//
//	count -> odd, even -> sum
//
// Files in that folder hold a step at some point, and so its region in some state.
const envControl = "REGION_TEST_CONTROL"

// n is the last number of the source.
const n = 200_000

const (
	holdStart       = "start"       // before the agent starts
	holdLoad        = "load"        // while the step is made
	holdSave        = "save"        // while its state is saved
	holdPace        = "pace"        // the source is slow, so that samples flow throughout a test
	refuseLoad      = "refuse"      // the step cannot be made
	pidFile         = "pid"         // written by the step
	resultFile      = "result"      // written by the step at each checkpoint
	reached         = ".reached"    // follows the name of a hold while the step waits there
	checkpointsFile = "checkpoints" // names the step's folder
	controlPoll     = 20 * time.Millisecond
)

type control string

func (c control) path(step, name string) string { return filepath.Join(string(c), step+"."+name) }

func (c control) has(step, name string) bool {
	_, err := os.Stat(c.path(step, name))
	return err == nil
}

func (c control) write(step, name string, content []byte) error {
	return errors.Join(os.WriteFile(c.path(step, name+".new"), content, 0o600), os.Rename(c.path(step, name+".new"), c.path(step, name)))
}

func (c control) pass(ctx context.Context, step, hold string) error {
	if !c.has(step, hold) {
		return nil
	}
	defer os.Remove(c.path(step, hold+reached))
	for _ = c.write(step, hold+reached, nil); c.has(step, hold) && ctx.Err() == nil; {
		time.Sleep(controlPoll)
	}
	return context.Cause(ctx)
}

// tally is the state of every step.
type tally struct {
	Count, Sum int64
	// Last is the last even and the last odd number.
	Last [2]int64
}

type stage struct {
	tally
	rt      *sdk.Runtime
	control control
	name    string
}

var numbers, _ = stream.NewHeader("n")

func runStep(c control) {
	name := os.Getenv(apiv1.EnvStep)
	err := errors.Join(
		c.write(name, checkpointsFile, []byte(os.Getenv(apiv1.EnvCheckpointDir))),
		c.write(name, pidFile, []byte(strconv.Itoa(os.Getpid()))),
		c.pass(context.Background(), name, holdStart),
	)
	if err != nil {
		panic(err)
	}
	sdk.Main(func(rt *sdk.Runtime) (sdk.Step, error) {
		if c.has(name, refuseLoad) {
			return nil, errors.New("the test refuses")
		}
		s := &stage{rt: rt, control: c, name: name}
		if name == "count" {
			return source{s}, c.pass(context.Background(), name, holdLoad)
		}
		return adder{s}, c.pass(context.Background(), name, holdLoad)
	})
}

func (s *stage) Save() ([]byte, error) {
	_ = s.control.pass(s.rt.Context(), s.name, holdSave)
	state, _ := json.Marshal(s.tally)
	return state, s.control.write(s.name, resultFile, state)
}

func (s *stage) Restore(state []byte) error { return json.Unmarshal(state, &s.tally) }

type source struct{ *stage }

func (s source) Tick(now time.Time) (time.Duration, error) {
	if s.Count == n {
		return 0, io.EOF
	}
	s.Count++
	err := s.rt.Emit(&stream.Sample{Time: now, Header: numbers, Values: []float64{float64(s.Count)}})
	if s.Count%20 == 0 && s.control.has(s.name, holdPace) {
		return 100 * time.Millisecond, err
	}
	return 0, err
}

type adder struct{ *stage }

func (a adder) Process(_ sdk.Source, sample *stream.Sample) error {
	value := int64(sample.Values[0])
	if a.name == "odd" && value%2 == 0 || a.name == "even" && value%2 == 1 {
		return nil
	}
	a.Count, a.Sum, a.Last[value%2] = a.Count+1, a.Sum+value, value
	if a.name == "even" && a.control.has("count", holdPace) {
		time.Sleep(2 * time.Millisecond) // so that the markers reach the last stage apart
	}
	return a.rt.Emit(sample)
}

func (t tally) String() string { return fmt.Sprintf("%d samples that sum to %d", t.Count, t.Sum) }
