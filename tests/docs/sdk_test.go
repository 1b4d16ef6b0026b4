package docs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/testbin"
)

func TestAProgramOutsideTheCheckoutGetsTheSDKFromGit(t *testing.T) {
	_, section, _ := strings.Cut(read(t, "docs/sdk.md"), "### In a module of your own\n")
	section, _, _ = strings.Cut(section, "\n#")
	examples := examplesIn(section)
	if len(examples) == 0 || examples[len(examples)-1].output == "" {
		t.Fatal("docs/sdk.md does not show a program being built and run")
	}

	// With a fixed date, the same sources are the same version, so the module cache gets them only once.
	const date = "2026-01-01T00:00:00Z"
	server, module := t.TempDir(), t.TempDir()
	terminal := startShell(t, module, "CHECKOUT="+testbin.Root(), "SERVER="+server,
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date,
		// The URL in the docs leads to a local repository, and nothing is fetched from anywhere else.
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+server+".insteadOf", "GIT_CONFIG_VALUE_0=https://git.example.com/team/bitflow",
		"GIT_ALLOW_PROTOCOL=file:https", "GOPROXY=off", "GONOPROXY=", "GOSUMDB=off", "GOWORK=off")
	terminal.run(`(
		cd "$CHECKOUT"; cp -R go.mod go.sum libs proto "$SERVER"
		cd "$SERVER"; git init --initial-branch main; git add .
		git -c user.name=test -c user.email=test@example.com commit --message SDK
	)`)

	rig.Must(t, os.WriteFile(filepath.Join(module, "main.go"), []byte(read(t, "examples/smooth/main.go")), 0o600))
	for _, e := range examples {
		terminal.follow(e)
	}
}
