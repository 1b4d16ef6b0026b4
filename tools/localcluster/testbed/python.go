//go:build linux

package testbed

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"bitflow.com/bitflow/tools/images/pack"
)

// unneeded matches what of Python's library would only make the image large.
var unneeded = regexp.MustCompile(`^(site-packages|dist-packages|test|config-.*|ensurepip|idlelib|.*\.opt-\d\.pyc)$`)

// writePythonImage writes an image with this machine's Python. It stands in for the base that a user
// would name for the workflows' runtime, as none can be pulled.
func writePythonImage(ctx context.Context, archive string) error {
	program, files, err := pythonFiles(ctx)
	if err != nil {
		return err
	}
	content, err := files.tar()
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }, tarball.WithCompressedCaching)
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

// pythonFiles returns the path of this machine's Python, and the files that it needs.
func pythonFiles(ctx context.Context) (program string, _ files, _ error) {
	printed, err := exec.CommandContext(ctx, "python3", "-c", "import os, sys; print(os.path.realpath(sys.executable)); print(os.path.dirname(os.__file__))").Output()
	if err != nil {
		return "", nil, fmt.Errorf("find python3: %w", err)
	}
	program, stdlib, _ := strings.Cut(strings.TrimSpace(string(printed)), "\n")
	all := files{filepath.Join(filepath.Dir(program), "python3"): program}
	if err := all.addTree(stdlib, stdlib, unneeded); err != nil {
		return "", nil, err
	}
	return program, all, all.addLibraries(ctx, program)
}
