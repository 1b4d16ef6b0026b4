// Package python tests the Python SDK as its users get it: installed by pip, and run by the real bitflow-step.
package python

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"bitflow.com/bitflow/tools/testbin"
)

const patience = 5 * time.Minute

var (
	scratch string
	// installed returns a PATH that starts with a fresh venv and bitflow-step.
	installed = sync.OnceValues(install)
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "bitflow-python-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func inCheckout(path string) string { return filepath.Join(testbin.Root(), path) }

func run(program string, args ...string) (string, error) {
	printed, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s %q: %w\n%s", program, args, err, printed)
	}
	return strings.TrimSpace(string(printed)), nil
}

func venvProgram(name string) string { return filepath.Join(scratch, "venv", "bin", name) }

func install() (path string, err error) {
	programs, err := testbin.Dir("bitflow-step")
	if err != nil {
		return "", err
	}
	if _, err := run("python3", "-m", "venv", filepath.Join(scratch, "venv")); err != nil {
		return "", err
	}
	if _, err := run(venvProgram("pip"), "install", inCheckout("sdk/python")); err != nil {
		return "", err
	}
	libraries, err := cachedLibraries("examples/river/requirements.txt", "sdk/python/tests/requirements.txt")
	if err != nil {
		return "", err
	}
	packages, err := run(venvProgram("python"), "-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
	if err != nil {
		return "", err
	}
	path = strings.Join([]string{venvProgram(""), programs, os.Getenv("PATH")}, string(os.PathListSeparator))
	return path, os.WriteFile(filepath.Join(packages, "cached.pth"), []byte(libraries), 0o600)
}

// cachedLibraries installs third-party packages once for each version of them and of Python. They take 250 MB.
func cachedLibraries(requirements ...string) (string, error) {
	key, err := run(venvProgram("python"), "-VV")
	if err != nil {
		return "", err
	}
	args := []string{"install"}
	for _, file := range requirements {
		content, err := os.ReadFile(inCheckout(file))
		if err != nil {
			return "", err
		}
		key, args = key+string(content), append(args, "-r", inCheckout(file))
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "bitflow", fmt.Sprintf("python-%.6x", sha256.Sum256([]byte(key))))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	partial := fmt.Sprintf("%s.%d.partial", dir, os.Getpid())
	defer os.RemoveAll(partial)
	if _, err := run(venvProgram("pip"), append(args, "--no-compile", "--target", partial)...); err != nil {
		return "", err
	}
	if err := os.Rename(partial, dir); !errors.Is(err, os.ErrExist) { // Another checkout's tests may have been faster.
		return dir, err
	}
	return dir, nil
}

// needVenv skips the test where the venv cannot be had, and returns the environment of a user who has activated it.
func needVenv(t *testing.T) []string {
	t.Helper()
	if testing.Short() {
		t.Skip("installs Python packages")
	}
	if _, err := run("python3", "-c", "import ensurepip, sys; assert sys.version_info >= (3, 11)"); err != nil && os.Getenv("CI") == "" {
		t.Skip("river needs python3 3.11 or later, with venv")
	}
	t.Parallel()
	path, err := installed()
	check(t, err)
	return []string{"PATH=" + path, "HOME=" + t.TempDir(), "BITFLOW_BIND_ADDRESS=127.0.0.1", "GORACE=atexit_sleep_ms=0"}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
