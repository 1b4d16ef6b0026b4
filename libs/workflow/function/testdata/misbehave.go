//go:build ignore

// Does what params["do"] says, and otherwise returns its parameters.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

func main() { panic("a function's own main is never run") }

func init() { fmt.Println("loading") }

func Handler(params map[string]any) (any, error) {
	switch params["do"] {
	case "throw":
		return nil, errors.New("boom")
	case "exit":
		os.Exit(3)
	case "crash":
		go panic("boom")
		time.Sleep(time.Hour)
	case "hang":
		time.Sleep(time.Hour)
	case "print":
		fmt.Println("V\x00\x00\x00\x01" + strings.Repeat("x", 200_000))
		fmt.Fprintln(os.Stderr, "to stderr")
	case "hoard":
		return len(bytes.Repeat([]byte("x"), 200<<20)), nil
	case "spawn":
		var args []string
		for _, arg := range params["command"].([]any) {
			args = append(args, arg.(string))
		}
		cmd := exec.Command(args[0], args[1:]...)
		if err := cmd.Start(); err != nil {
			return nil, err
		}
		return cmd.Process.Pid, nil
	case "huge":
		return strings.Repeat("x", 5<<20), nil
	case "unencodable":
		return func() {}, nil
	case "env":
		env := map[string]string{}
		for _, pair := range os.Environ() {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = value
		}
		return env, nil
	}
	return params, nil
}
