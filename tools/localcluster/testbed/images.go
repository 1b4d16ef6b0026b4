//go:build linux

package testbed

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"bitflow.com/bitflow/tools/images/pack"
	"bitflow.com/bitflow/tools/testbin"
)

const sandboxProgram = "pause"

// Image returns the image of one of [Config.Programs]. It runs that program, not as root, and holds nothing else.
func Image(program string) string { return "bitflow.test/" + program + ":e2e" }

// LoadRelease puts Bitflow's own images on the node, from the archive that users would load. An empty
// tag is the chart's default. Every tag gives other images of the same programs. Workflows have Python only.
func (b *Bed) LoadRelease(ctx context.Context, tag string) error {
	return b.LoadCheckout(ctx, testbin.Root(), tag)
}

// LoadCheckout is LoadRelease for any checkout whose programs are built.
func (b *Bed) LoadCheckout(ctx context.Context, root, tag string) error {
	base := state("tmp", "python.tar")
	if !exists(base) {
		if err := writePythonImage(ctx, base); err != nil {
			return fmt.Errorf("make a base for the workflows' runtime: %w", err)
		}
	}
	images := exec.CommandContext(ctx, filepath.Join(root, "bin", "images"), "-bin", filepath.Join(root, "bin"), "-tag", tag, "-out", state("tmp"), "-runtime-base", base)
	images.Dir = root
	if err := execute(images); err != nil {
		return err
	}
	return importArchive(ctx, state("tmp", "bitflow-images-"+runtime.GOARCH+".tar"))
}

// Tag gives an image on the node another name.
func (b *Bed) Tag(ctx context.Context, image, name string) error {
	return execute(ctr(ctx, "images", "tag", image, name))
}

// importArchive moves an archive's images onto the node, which can pull none.
func importArchive(ctx context.Context, archive string) error {
	defer os.Remove(archive)
	return execute(ctr(ctx, "images", "import", archive))
}

func ctr(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "ctr", append([]string{"--address", containerdSocket, "--namespace", "k8s.io"}, args...)...)
}

func (cfg Config) imagePrograms() map[string]string {
	all := map[string]string{sandboxProgram: "./tools/localcluster/testbed/pause"}
	maps.Copy(all, cfg.Programs)
	return all
}

// Program returns the path of one that the test bed has built.
func Program(program string) string {
	return filepath.Join(testbin.Root(), "bin", program)
}

// build makes Bitflow's programs, the one that packs them, and the test bed's own.
func build(ctx context.Context, cfg Config) error {
	commands := [][]string{{"make", "RACE=", "build", "bin/bitflow-hook", "bin/images"}}
	for program, mainPackage := range cfg.imagePrograms() {
		commands = append(commands, []string{"go", "build", "-ldflags=-s", "-buildvcs=false", "-o", Program(program), mainPackage})
	}
	for _, words := range commands {
		command := exec.CommandContext(ctx, words[0], words[1:]...)
		command.Dir, command.Env = testbin.Root(), append(os.Environ(), "CGO_ENABLED=0")
		if err := execute(command); err != nil {
			return err
		}
	}
	return nil
}

func loadImage(ctx context.Context, name string) error {
	program, err := pack.Read(Program(name))
	if err != nil {
		return err
	}
	image, err := program.Image("e2e")
	if err != nil {
		return fmt.Errorf("build the image of %s: %w", name, err)
	}
	archive := state("tmp", name+".tar")
	if err := pack.WriteArchive(archive, map[string]v1.Image{Image(name): image}); err != nil {
		return err
	}
	return importArchive(ctx, archive)
}
