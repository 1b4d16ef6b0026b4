package compat

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Recording the release's flags saves every run from building its programs.
var record = flag.String("record", "", "write testdata anew, with the release's programs in this `folder`")

// flagsFile has a line "COMMAND: FLAG FLAG=" for each command, where = marks a flag that takes a value.
const flagsFile = "testdata/flags.txt"

var (
	// The package flag prints "  -name value", and pflag "  -n, --name value   usage".
	flagLine    = regexp.MustCompile(`(?m)^(?:  (-\w), |      |  )(--?\w[\w.-]*)( \S)?`)
	commandList = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
)

func TestTheReleasesCommandsAndFlagsAreStillThere(t *testing.T) {
	if *record != "" {
		recordFlags(t)
	}
	for line := range strings.Lines(read(t, flagsFile)) {
		command, released, _ := strings.Cut(line, ":")
		t.Run(command, func(t *testing.T) {
			words := strings.Fields(command)
			text := help(t, program(t, words[0]), words[1:])
			// Asked about a subcommand that it lacks, cobra prints the help of its parent.
			if strings.Contains(text, "Usage:\n") && !regexp.MustCompile(`(?m)^  `+command+`( |$)`).MatchString(text) {
				t.Fatalf("the command is gone:\n%s", text)
			}
			present := flagsIn(text)
			for _, name := range strings.Fields(released) {
				if !slices.Contains(present, name) {
					t.Errorf("%s is gone, or has changed in whether it takes a value; there are %s", name, present)
				}
			}
		})
	}
}

func help(t *testing.T, program string, subcommand []string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, slices.Concat(subcommand, []string{"--help"})...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s --help: %v\n%s", program, subcommand, err, out)
	}
	return string(out)
}

func flagsIn(help string) (flags []string) {
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		short, long, value := match[1], match[2], ""
		if match[3] != "" {
			value = "="
		}
		flags = append(flags, long+value)
		if short != "" {
			flags = append(flags, short+value)
		}
	}
	return flags
}

func recordFlags(t *testing.T) {
	var lines []string
	var visit func(words ...string)
	visit = func(words ...string) {
		text := help(t, filepath.Join(*record, words[0]), words[1:])
		lines = append(lines, strings.Join(words, " ")+": "+strings.Join(flagsIn(text), " ")+"\n")
		if list := commandList.FindStringSubmatch(text); list != nil {
			for line := range strings.Lines(list[1]) {
				visit(slices.Concat(words, strings.Fields(line)[:1])...)
			}
		}
	}
	programs, err := os.ReadDir(*record)
	check(t, err)
	for _, p := range programs {
		switch p.Name() {
		case "bitflow-etcd": // Its flags are etcd's.
		case "bitflow-hook": // It has no list of its commands.
			visit(p.Name(), "cleanup")
			visit(p.Name(), "test")
		default:
			visit(p.Name())
		}
	}
	check(t, os.WriteFile(flagsFile, []byte(strings.Join(lines, "")), 0o600))
}
