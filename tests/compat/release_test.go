// Package compat tests that what users of the last release have written, or stored, still works.
// `make breaking` does the same for the protos and the public Go packages.
package compat

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bitflow.com/bitflow/tools/testbin"
)

func baseline(t *testing.T) (commit string) {
	t.Helper()
	return strings.TrimSpace(read(t, filepath.Join(testbin.Root(), "tools", "release", "baseline")))
}

// checkOutRelease returns a folder with that part of the last release.
func checkOutRelease(t *testing.T, paths ...string) string {
	t.Helper()
	commit := baseline(t)
	if exec.Command("git", "-C", testbin.Root(), "cat-file", "-e", commit).Run() != nil {
		unavailable(t, "this checkout lacks the commit "+commit+"; fetch it, as with git fetch --unshallow")
	}
	dir := t.TempDir()
	archive := filepath.Join(dir, "release.tar")
	run(t, "git", append([]string{"-C", testbin.Root(), "archive", "--output", archive, commit}, paths...)...)
	run(t, "tar", "-x", "-f", archive, "-C", dir)
	return dir
}

func unavailable(t *testing.T, reason any) {
	t.Helper()
	if os.Getenv("GITHUB_ACTIONS") != "" {
		t.Fatal("NOT compared with the release: ", reason)
	}
	t.Skip("NOT compared with the release: ", reason)
}

func program(t *testing.T, name string) string {
	t.Helper()
	dir, err := testbin.Dir(name)
	check(t, err)
	return filepath.Join(dir, name)
}

// run returns the standard output.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, &log)
	}
	return string(out)
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	check(t, err)
	return string(content)
}

func write(t *testing.T, name, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
