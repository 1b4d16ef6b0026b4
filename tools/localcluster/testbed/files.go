//go:build linux

package testbed

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// files are files of this machine, by their places in an image.
type files map[string]string

// addTree leaves out the files and folders whose names match.
func (f files) addTree(place, root string, without *regexp.Regexp) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case without != nil && without.MatchString(entry.Name()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular():
			f[place+strings.TrimPrefix(path, root)] = path
		}
		return nil
	})
}

// library matches a file in what ldd prints.
var library = regexp.MustCompile(`(/\S+) \(0x`)

// addLibraries adds what these programs link, and the libraries among the files.
func (f files) addLibraries(ctx context.Context, programs ...string) error {
	for _, path := range f {
		if filepath.Ext(path) == ".so" {
			programs = append(programs, path)
		}
	}
	printed, err := exec.CommandContext(ctx, "ldd", programs...).Output()
	if err != nil {
		return fmt.Errorf("list the libraries of %s: %w", programs[0], err)
	}
	for _, match := range library.FindAllStringSubmatch(string(printed), -1) {
		f[filepath.Clean(match[1])] = match[1]
	}
	return nil
}

// tar keeps the files' times, by which Python tells that it need not compile them again.
func (f files) tar() ([]byte, error) {
	var layer bytes.Buffer
	out := tar.NewWriter(&layer)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		content, readErr := os.ReadFile(f[name])
		info, err := os.Stat(f[name])
		if err := errors.Join(readErr, err); err != nil {
			return nil, err
		}
		err = out.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(content)), ModTime: info.ModTime().Truncate(1e9)})
		if err == nil {
			_, err = out.Write(content)
		}
		if err != nil {
			return nil, err
		}
	}
	err := out.Close()
	return layer.Bytes(), err
}
