// Command images builds Bitflow's container images without a container engine, and writes them to
// archives or pushes them. Run it at the top of the checkout.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"bitflow.com/bitflow/tools/images/pack"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "images:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if o.runtimeBase == "" {
		fmt.Fprintln(out, "leaving out", runtimeProgram+", which only workflows need: it takes a base image, as RUNTIME_BASE or -runtime-base")
	}
	if o.push {
		return o.pushImages(ctx, out)
	}
	for _, arch := range o.arches {
		if err := o.writeArchive(ctx, arch, out); err != nil {
			return err
		}
	}
	return nil
}

func (o options) writeArchive(ctx context.Context, arch string, out io.Writer) error {
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	programs, err := o.programs(ctx, arch, out)
	if err != nil {
		return err
	}
	images := map[string]v1.Image{}
	for _, program := range programs {
		images[o.tags[program.Name].String()], err = o.image(ctx, program)
		if err != nil {
			return err
		}
	}
	archive := filepath.Join(o.out, "bitflow-images-"+arch+".tar")
	if err := pack.WriteArchive(archive, images); err != nil {
		return err
	}
	fmt.Fprintln(out, "wrote", archive)
	return nil
}
