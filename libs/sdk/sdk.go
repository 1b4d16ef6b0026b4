// Package sdk runs an analysis step that is written in Go.
//
// A step is a value with a Process method, a Tick method or both. The SDK connects it to its inputs
// and its output, saves and restores its state, and is the agent that reports the pod's health:
//
//	func main() {
//		sdk.Main(func(rt *sdk.Runtime) (sdk.Step, error) { return &myStep{rt: rt}, nil })
//	}
//
// The methods of a step are called one at a time, so it needs no locks. An error from any of them
// but Restore and RestoreSource ends the program, and the state that it leaves is not saved.
package sdk

import (
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// Step is a [Processor], a [Ticker] or both. It may also be [Stateful], [SourceStateful], a [Flusher], a
// [Finisher], a [SourceWatcher] and an [io.Closer].
type Step any

// Factory returns a step that has seen nothing yet. When a region rolls back, the old step is closed and
// the factory is called again, so keep all state in the step.
type Factory func(*Runtime) (Step, error)

// Processor is a step that reads samples. If its inputs are files or standard input, it ends with them.
type Processor interface {
	// Process may change the sample, but must clone it to keep it. The inputs wait meanwhile.
	Process(from Source, sample *stream.Sample) error
}

// Ticker is a step that acts by the clock, or makes samples of its own.
type Ticker interface {
	// Tick is called at the start, and again after the time that it returns. It returns [io.EOF] to be
	// called no more, which ends a step that is no Processor. No checkpoint is taken during a call.
	Tick(now time.Time) (next time.Duration, err error)
}

// Stateful is a step whose state outlives its pod.
//
// A Ticker that makes samples is replayable if its state says which comes next.
type Stateful interface {
	// Save returns all that the step has learned. The step must not change those bytes afterwards.
	Save() ([]byte, error)
	// Restore is called on a new step, before any other method. After an error other than
	// [context.Canceled], the checkpoint counts as corrupt, and a new step gets the one before it.
	Restore(state []byte) error
}

// SourceStateful is a step whose state can be divided by source. When a source moves to another of the
// step's shards, its part goes along. The names are those of [Source].
//
// A [SourceWatcher] hears that such a source is removed before its state is asked for, so it must not drop it then.
type SourceStateful interface {
	// SaveSource returns all that the step has learned of one source, or nothing if it does not know it.
	SaveSource(name string) ([]byte, error)
	// RestoreSource replaces that, before the source's first sample. After an error the step must be
	// as it was. It then goes on, and is degraded.
	RestoreSource(name string, state []byte) error
	// DropSource forgets a source, if the step knows it, once another shard has its state safe. It emits nothing.
	// A source that is deleted is not dropped, as it may come back.
	DropSource(name string)
}

// Flusher is a step that holds work which is no part of its state, such as rows for a database.
type Flusher interface {
	// Flush completes that work. It is called before each checkpoint, and before the step stops.
	Flush() error
}

// Finisher is a step with results to emit when no more samples will come.
type Finisher interface {
	// Finish is called when the step has come to its end. It is not called when the step is stopped.
	Finish() error
}

// SourceWatcher is a step that wants to know what happens to the sources on its list.
type SourceWatcher interface {
	// SourceChanged is called after the last sample from a source's old address, and before the first from its new one.
	SourceChanged(source Source, change Change) error
}

// Source is where a sample came from.
type Source struct {
	// Input is the position of the input in Config.Inputs. All sources of a list share one.
	Input int
	// Name is that of the BitflowSource if the step has an agent, and otherwise its URL without secrets.
	Name string
}

// Change is what has happened to a source.
type Change int

// The changes.
const (
	SourceAdded Change = iota + 1
	// SourceChanged has a new URL, or has lost or regained its producer. Only a step with an agent can tell.
	SourceChanged
	SourceRemoved
)
