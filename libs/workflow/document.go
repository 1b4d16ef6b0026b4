package workflow

import (
	"encoding/json"
	"fmt"
	"sync/atomic"

	"bitflow.com/bitflow/libs/workflow/trigger"
)

// maxDepth stays within what Go's JSON decoders read, with room for the reply around the result.
const maxDepth = 9000

// ErrTooLarge is the error of a run whose result outgrows its bound.
var ErrTooLarge = fmt.Errorf("the workflow's result is larger than %d MiB", trigger.MaxResultBytes>>20)

// document is a JSON object that goroutines build together, each at its own node. Functions'
// results go into it as the text that they are, so no number is ever rounded.
type document struct {
	root node
	// size is that of the encoding so far, but for a few commas.
	size atomic.Int64
}

// node is finished JSON, or else an object.
type node struct {
	text    []byte
	members []member
}

type member struct {
	quotedKey []byte
	value     *node
}

// add gives parent a member, which is an empty object so far.
func (d *document) add(parent *node, key string) *node {
	quoted, _ := json.Marshal(key)
	d.size.Add(int64(len(quoted) + len(":{}")))
	child := &node{}
	parent.members = append(parent.members, member{quoted, child})
	return child
}

func (d *document) set(n *node, text []byte) error {
	n.text = text
	d.size.Add(int64(len(text) - len("{}")))
	return d.checkSize()
}

func (d *document) checkSize() error {
	if d.size.Load() > trigger.MaxResultBytes {
		return ErrTooLarge
	}
	return nil
}

func (d *document) encode() ([]byte, error) {
	text := d.root.text
	if text == nil {
		text = d.root.appendTo(make([]byte, 0, d.size.Load()+64))
	}
	if len(text) > trigger.MaxResultBytes {
		return nil, ErrTooLarge
	}
	if len(text) > maxDepth && depth(text) > maxDepth {
		return nil, fmt.Errorf("the workflow's result is nested more than %d deep", maxDepth)
	}
	return text, nil
}

func (n *node) appendTo(out []byte) []byte {
	if n.text != nil {
		return append(out, n.text...)
	}
	out = append(out, '{')
	for i, m := range n.members {
		if i > 0 {
			out = append(out, ',')
		}
		out = m.value.appendTo(append(append(out, m.quotedKey...), ':'))
	}
	return append(out, '}')
}

// depth returns how deeply valid JSON is nested.
func depth(text []byte) (deepest int) {
	level, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			level++
			deepest = max(deepest, level)
		case c == '}' || c == ']':
			level--
		}
	}
	return deepest
}
