package program

import (
	"fmt"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// A mark is a sample with the tags in $BITFLOW_MARK, which are random so that no data has them. A program that gets one
// writes its state, and sends the mark back behind all that it has made so far. That tells which samples the state
// covers without ending the program, which may take seconds to start. The mark's one value is 1 if the inputs have
// ended, and the program is to emit its partial results first.
var markHeader, _ = stream.NewHeader("finish")

// marked is a program that is built on an SDK.
type marked struct{ filter }

func (m marked) Flush() error {
	if m.running == nil {
		return nil
	}
	return m.exchangeMark(0)
}

func (m marked) Finish() error {
	if err := m.start(); err != nil {
		return err
	}
	return m.exchangeMark(1)
}

func (m marked) exchangeMark(finish float64) error {
	p := m.running
	p.write(&stream.Sample{Time: time.Unix(0, 0), Tags: p.mark, Header: markHeader, Values: []float64{finish}})
	select {
	case <-p.answered:
		return nil
	case <-p.ended: // It is killed if the step's work is abandoned.
	}
	m.running = nil
	if p.outcome != nil {
		return p.outcome
	}
	return fmt.Errorf("%s ended before it had handled all its samples", m.options.Command[0])
}
