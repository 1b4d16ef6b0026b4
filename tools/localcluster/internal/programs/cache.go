package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"bitflow.com/bitflow/tools/localcluster/internal/host"
)

// An installer puts every program into bin. It may use scratch as it likes.
type installer func(ctx context.Context, scratch, bin string) error

// cached returns the cache folder that holds the programs, after installing them if need be.
func (f finder) cached(ctx context.Context) (string, error) {
	root, err := f.userCache()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bitflow", f.folder)
	if len(f.absent(dir)) == 0 {
		return dir, nil
	}

	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return "", err
	}
	lock, err := f.waitForLock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if len(f.absent(dir)) == 0 {
		return dir, nil
	}

	installers := f.condaInstallers()
	if f.debianPackages != nil {
		installers = []installer{f.unpackDebian}
	}
	if f.goPackage != "" {
		installers = []installer{f.buildWithGo}
	}
	if f.fill != nil {
		installers = []installer{f.fill}
	}
	if f.releaseURL != "" {
		installers = append(installers, f.download)
	}
	if len(installers) == 0 {
		return "", errors.New("it comes from conda-forge, and none of micromamba, mamba and conda is on PATH")
	}
	f.progress(fmt.Sprintf("Installing %s into %s, once", f.title, dir))
	var failures []error
	for _, install := range installers {
		err := f.installAtomically(ctx, install, dir)
		if err == nil {
			return dir, nil
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		failures = append(failures, err)
	}
	return "", errors.Join(failures...)
}

func (f finder) waitForLock(ctx context.Context, path string) (io.Closer, error) {
	for first := true; ; first = false {
		lock, err := host.TryLock(path)
		if !errors.Is(err, host.ErrLocked) {
			return lock, err
		}
		if first {
			f.progress("Waiting for another process that is installing " + f.title)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// installAtomically makes dir appear whole or not at all, wherever the install is interrupted.
func (f finder) installAtomically(ctx context.Context, install installer, dir string) error {
	scratch := dir + ".partial"
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	bin := filepath.Join(scratch, "bin")
	if err := os.MkdirAll(bin, 0o750); err != nil {
		return err
	}

	if err := install(ctx, scratch, bin); err != nil {
		return err
	}
	if lacking := f.absent(bin); len(lacking) > 0 {
		return fmt.Errorf("the release lacks %v", lacking)
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(bin, dir)
}

// absent returns the programs that dir does not hold.
func (f finder) absent(dir string) []string {
	return slices.DeleteFunc(slices.Clone(f.names), func(name string) bool {
		_, err := exec.LookPath(filepath.Join(dir, name))
		if f.fill != nil {
			_, err = os.Stat(filepath.Join(dir, name))
		}
		return err == nil
	})
}

func writeProgram(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
