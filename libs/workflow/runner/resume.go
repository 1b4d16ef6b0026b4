package runner

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"sync"

	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/function"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

// journal records the calls of one run. If a function finds a service away, the run can then be
// made again without repeating the calls that have had their effects.
type journal struct {
	call workflow.Caller
	// earlier is what the run before has done, and is used up by this one.
	earlier trigger.Progress

	mu       sync.Mutex
	done     []finished
	running  sync.WaitGroup
	away     error
	hopeless bool
}

type finished struct {
	function       string
	params, result []byte
}

func keyOf(function string, params []byte) string {
	sum := sha256.Sum256(append([]byte(function+"\n"), params...))
	return hex.EncodeToString(sum[:16])
}

func (j *journal) Call(ctx context.Context, name string, params []byte) ([]byte, error) {
	result, err := j.begin(name, params)
	if result != nil {
		return result, nil
	} else if err == nil {
		result, err = j.call(ctx, name, params)
		j.end(finished{name, params, result}, err)
	}
	if errors.Is(err, function.ErrServiceAway) {
		j.running.Wait() // The first error kills the other calls, and nobody would know how far they had come.
	}
	return result, err
}

// begin returns a call's earlier result, or why it is not to be made. With neither, it counts as running.
func (j *journal) begin(name string, params []byte) ([]byte, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.earlier) > 0 {
		if key := keyOf(name, params); len(j.earlier[key]) > 0 {
			result := j.earlier[key][0]
			j.earlier[key], j.done = j.earlier[key][1:], append(j.done, finished{name, params, result})
			return result, nil
		}
	}
	if j.away == nil {
		j.running.Add(1)
	}
	return nil, j.away
}

func (j *journal) end(call finished, err error) {
	defer j.running.Done()
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case err == nil:
		j.done = append(j.done, call)
	case errors.Is(err, function.ErrServiceAway):
		j.away = err
	default:
		j.hopeless = true
	}
}

// progress returns what a retry has to bring along, or nil if the run's failure is not one to retry.
func (j *journal) progress(failure error) trigger.Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !errors.Is(failure, function.ErrServiceAway) || j.hopeless {
		return nil
	}
	progress, size := trigger.Progress{}, 0
	for _, call := range j.done {
		key := keyOf(call.function, call.params)
		progress[key], size = append(progress[key], json.RawMessage(call.result)), size+len(key)+len(call.result)
	}
	for key, unused := range maps.All(j.earlier) {
		progress[key] = append(progress[key], unused...)
	}
	if size > trigger.MaxRequestBytes {
		return nil
	}
	return progress
}
