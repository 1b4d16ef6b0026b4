package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
)

// printAll writes the files and then the new objects as one stream, or nothing.
func printAll(out io.Writer, files []*manifest.File, added []fields) error {
	var stream []byte
	joined := len(files) > 1 || len(added) > 0
	for _, file := range files {
		text, err := file.Text(joined)
		if err != nil {
			return err
		}
		if len(added) > 0 && len(bytes.Trim(text, "-\r\n ")) == 0 {
			continue
		}
		if len(stream) > 0 && !bytes.HasSuffix(stream, []byte("\n")) {
			stream = append(stream, '\n')
		}
		// Before the first file too, or kubectl would take a stream that starts with { for JSON.
		if joined {
			stream = append(stream, "---\n"...)
		}
		stream = append(stream, text...)
	}
	for _, object := range added {
		text, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if len(stream) > 0 && !bytes.HasSuffix(stream, []byte("\n")) {
			stream = append(stream, '\n')
		}
		stream = append(append(bytes.TrimSuffix(stream, []byte("---\n")), "---\n"...), text...)
	}
	_, err := out.Write(stream)
	return err
}

// replaceAll rewrites the files that changed. All new versions are on disk before the first
// takes its file's place, so that a full disk or a read-only folder changes none.
func replaceAll(files []*manifest.File) error {
	staged := map[string]string{}
	defer func() {
		for _, temporary := range staged {
			_ = os.Remove(temporary) // the error that brought us here matters more
		}
	}()
	for _, file := range files {
		content, err := file.Text(false)
		if err == nil {
			content, err = file.Encode(content)
		}
		if err != nil {
			return err
		}
		if bytes.Equal(content, file.Stored) {
			continue
		}
		// Renaming onto a link would replace the link.
		path, err := filepath.EvalSymlinks(file.Name)
		if err == nil && staged[path] == "" {
			staged[path], err = stage(path, file.Stored, content)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; no file was changed", file.Name, err)
		}
	}
	for path, temporary := range staged {
		if err := os.Rename(temporary, path); err != nil {
			return fmt.Errorf("%w; other files may be migrated already, and running again does the rest", err)
		}
		delete(staged, path)
	}
	return nil
}

// stage writes a file's new content beside it.
func stage(path string, before, after []byte) (temporary string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return "", errors.New("this is not a writable file")
	}
	if now, err := os.ReadFile(path); err != nil {
		return "", err
	} else if !bytes.Equal(now, before) {
		return "", errors.New("something else has just written to it")
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".migrate-*")
	if err != nil {
		return "", err
	}
	_, err = file.Write(after)
	return file.Name(), errors.Join(err, file.Chmod(info.Mode().Perm()), file.Sync(), file.Close())
}
