package programs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// FindCollector builds the OpenTelemetry Collector of the module in source, with those build tags, unless the cache has it.
func FindCollector(ctx context.Context, source, tags string, progress func(message string)) (string, error) {
	files, err := os.ReadDir(source)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	hash.Write([]byte(tags))
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(source, file.Name()))
		if err != nil {
			return "", err
		}
		hash.Write(content)
	}
	build := func(ctx context.Context, _, bin string) error {
		command := exec.CommandContext(ctx, "go", "build", "-tags="+tags, "-o", bin, ".")
		command.Dir, command.Env = source, append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("go build: %w: %s", err, output)
		}
		return nil
	}
	folder := fmt.Sprintf("otelcol-%.6x", hash.Sum(nil))
	return findCached(ctx, bundle{title: "the OpenTelemetry Collector", folder: folder, names: []string{"otelcol"}, fill: build}, progress)
}
