package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// RecordFile is in the root of a volume.
const RecordFile = "bitflow.json"

// LoadRecord reads what an agent has noted on its volume. For a new volume it leaves the record empty.
func LoadRecord(volume string, record any) error {
	path := filepath.Join(volume, RecordFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		err = json.Unmarshal(text, record)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// SaveRecord replaces that record.
func SaveRecord(volume string, record any) error {
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return WriteFile(filepath.Join(volume, RecordFile), text)
}

// WriteFile replaces a file whole or not at all, and durably. Only the pod's user and group can read it.
func WriteFile(path string, content []byte) error {
	file, err := os.OpenFile(path+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o660)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return Rename(file.Name(), path)
}

// Rename is os.Rename that outlasts a crash of the machine.
func Rename(from, to string) error {
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(from, to), folder.Sync(), folder.Close())
}
