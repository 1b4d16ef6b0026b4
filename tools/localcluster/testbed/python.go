//go:build linux

package testbed

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"bitflow.com/bitflow/tools/images/pack"
)

var (
	// unneeded matches the folders of Python's library that would only make the image large.
	unneeded = regexp.MustCompile(`^(site-packages|dist-packages|test|__pycache__|config-.*|ensurepip|idlelib)$`)
	// library matches a file in what ldd prints.
	library = regexp.MustCompile(`(/\S+) \(0x`)
)

// writePythonImage writes an image with this machine's Python. It stands in for the base that a user
// would name for the workflows' runtime, as none can be pulled.
func writePythonImage(ctx context.Context, archive string) error {
	printed, err := exec.CommandContext(ctx, "python3", "-c", "import os, sys; print(os.path.realpath(sys.executable)); print(os.path.dirname(os.__file__))").Output()
	if err != nil {
		return fmt.Errorf("find python3: %w", err)
	}
	program, stdlib, _ := strings.Cut(strings.TrimSpace(string(printed)), "\n")
	files, err := pythonFiles(ctx, program, stdlib)
	if err != nil {
		return err
	}
	layer, err := layerOf(files)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Env: []string{"PATH=" + filepath.Dir(program)}},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return pack.WriteArchive(archive, map[string]v1.Image{Image("python"): image})
}

// pythonFiles returns the files of this machine that it needs, by their place in the image.
func pythonFiles(ctx context.Context, program, stdlib string) (map[string]string, error) {
	files, linked := map[string]string{filepath.Join(filepath.Dir(program), "python3"): program}, []string{program}
	err := filepath.WalkDir(stdlib, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && unneeded.MatchString(entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			files[path] = path
			if filepath.Ext(path) == ".so" {
				linked = append(linked, path)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	printed, err := exec.CommandContext(ctx, "ldd", linked...).Output()
	if err != nil {
		return nil, fmt.Errorf("list the libraries of %s: %w", program, err)
	}
	for _, match := range library.FindAllStringSubmatch(string(printed), -1) {
		files[filepath.Clean(match[1])] = match[1]
	}
	return files, nil
}

func layerOf(files map[string]string) (v1.Layer, error) {
	var layer bytes.Buffer
	out := tar.NewWriter(&layer)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, err := os.ReadFile(files[name])
		if err = errors.Join(err, out.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(content))})); err != nil {
			return nil, err
		}
		if _, err := out.Write(content); err != nil {
			return nil, err
		}
	}
	if err := out.Close(); err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }, tarball.WithCompressedCaching)
}
