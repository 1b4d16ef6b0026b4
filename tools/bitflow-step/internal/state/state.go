// Package state encodes what the bundled steps keep in their checkpoints.
//
// Users' checkpoints hold the encoded types by their field names: add fields, but rename none.
package state

import (
	"bytes"
	"encoding/gob"
	"fmt"
)

// Encode marks value with its kind, which names the step and the version of its state.
func Encode(kind string, value any) ([]byte, error) {
	encoded := bytes.NewBufferString(kind + "\n")
	err := gob.NewEncoder(encoded).Encode(value)
	return encoded.Bytes(), err
}

// Decode refuses another kind of state, as after a step's command has been edited.
func Decode(kind string, encoded []byte, value any) error {
	rest, ok := bytes.CutPrefix(encoded, []byte(kind+"\n"))
	if !ok {
		return fmt.Errorf("the state is not that of %s", kind)
	}
	if err := gob.NewDecoder(bytes.NewReader(rest)).Decode(value); err != nil {
		return fmt.Errorf("the state of %s is corrupt: %w", kind, err)
	}
	return nil
}
