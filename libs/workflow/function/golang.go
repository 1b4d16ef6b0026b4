package function

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

//go:embed shims/golang/shim.go
var goShim []byte

// The function is a package of its own, so none of its names can clash with the shim's.
const goMain = `package main

import (
	"function"
	"function/shim"
)

func main() { shim.Serve(function.Handler) }
`

// goEnvironment keeps a build from depending on anything but the code and the installed Go.
var goEnvironment = []string{"CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off", "GOWORK=off", "GO111MODULE=on", "GOENV=off", "GOFLAGS=", "GOOS=", "GOARCH="}

var (
	goRelease = regexp.MustCompile(`1\.\d+`)
	// compilerMessage is about a line of the function. Anything else may be the machine's fault.
	compilerMessage = regexp.MustCompile(`function\.go:\d+.*`)
	missingPackage  = regexp.MustCompile(`(?:no required module provides package|cannot find module providing package) (\S+?)[;:].*`)
)

func (t *toolchains) buildGo(ctx context.Context, p *program, code []byte, dir string) error {
	t.compiling.Lock()
	defer t.compiling.Unlock()
	if verdict := t.rejected[dir]; verdict != nil {
		return verdict
	}
	version, err := t.golang.get(ctx, "go", "env", "GOVERSION")
	if err != nil {
		return err
	}
	if err := writeFiles(dir, map[string][]byte{
		"go.mod":       fmt.Appendf(nil, "module function\n\ngo %s\n", goRelease.FindString(version)),
		"function.go":  asLibrary(code),
		"shim/shim.go": goShim,
		"main/main.go": []byte(goMain),
	}); err != nil {
		return err
	}

	executable := filepath.Join(dir, "function")
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", executable, "./main")
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	// Go's own temporary files go with the folder, also if the build is cut short.
	cmd.Env = slices.Concat(os.Environ(), goEnvironment, []string{"GOTMPDIR=" + dir})
	if _, err := os.UserCacheDir(); err != nil && os.Getenv("GOCACHE") == "" {
		cmd.Env = append(cmd.Env, "GOCACHE="+filepath.Join(dir, "..", "go-build"))
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		verdict := explainGo(string(out))
		if verdict == "" {
			return fmt.Errorf("go build: %w: %.*s", err, maxMessageLength, bytes.TrimSpace(out))
		}
		if t.rejected == nil {
			t.rejected = map[string]error{}
		}
		t.rejected[dir] = errors.New("does not compile: " + verdict)
		return t.rejected[dir]
	}
	// Without a limit, the collector lets the heap double before it runs.
	p.args, p.env = []string{executable}, []string{fmt.Sprintf("GOMEMLIMIT=%d", p.memory/10*8)}
	return nil
}

// asLibrary renames the code's package, because main cannot be imported. A main function stays,
// as an ordinary one. What comes before the package clause is dropped, build constraints included,
// and lines keep their numbers.
func asLibrary(code []byte) []byte {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", code, parser.PackageClauseOnly)
	if err != nil {
		return code // for the compiler to refuse
	}
	end := files.Position(file.Name.End()).Offset
	newlines := bytes.Repeat([]byte("\n"), bytes.Count(code[:end], []byte("\n")))
	return slices.Concat(newlines, []byte("package function"), code[end:])
}

// explainGo returns what the compiler's output says is wrong with the function, if anything.
func explainGo(out string) string {
	if messages := compilerMessage.FindAllString(out, 5); len(messages) > 0 {
		text := missingPackage.ReplaceAllString(strings.Join(messages, "\n"), "$1 is not in the standard library")
		return fmt.Sprintf("%.*s", maxMessageLength, strings.ReplaceAll(text, "\n", "; "))
	}
	// The function's own constraints have been dropped, which leaves only this reason.
	if strings.Contains(out, "imports function: build constraints exclude") {
		return `it imports "C", and functions are built without cgo`
	}
	if strings.Contains(out, "function.Handler") {
		return "it needs a func Handler(params map[string]any) (any, error)"
	}
	return ""
}
