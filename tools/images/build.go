package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"bitflow.com/bitflow/tools/catalog"
	"bitflow.com/bitflow/tools/images/pack"
)

// mainPackages has an entry for each image.
var mainPackages = func() map[string]string {
	all := map[string]string{runtimeProgram: "./services/workflow-runtime", "bitflow-hook": "./tools/bitflow-hook", "bitflow-step": "./tools/bitflow-step"}
	for _, s := range catalog.All {
		all[s.Program()] = "./services/" + s.Name
	}
	for _, database := range catalog.All.Databases().Switches() {
		all["bitflow-"+database+"-agent"] = "./services/" + database + "-agent"
	}
	return all
}()

// programNames leaves out the runtime unless it has a base: it could run no function.
func (o options) programNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(mainPackages)), func(program string) bool { return program == runtimeProgram && o.runtimeBase == "" })
}

// programs builds every program for one architecture, or reads them from -bin.
func (o options) programs(ctx context.Context, arch string, out io.Writer) ([]pack.Program, error) {
	if o.bin != "" {
		return o.readPrograms(o.bin, arch)
	}
	dir, err := os.MkdirTemp("", "bitflow-images-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	for _, program := range o.programNames() {
		fmt.Fprintf(out, "building %s for linux/%s\n", program, arch)
		if err := o.build(ctx, mainPackages[program], arch, filepath.Join(dir, program)); err != nil {
			return nil, fmt.Errorf("build %s: %w", program, err)
		}
	}
	return o.readPrograms(dir, arch)
}

func (o options) build(ctx context.Context, mainPackage, arch, file string) error {
	tags := ""
	if filepath.Base(mainPackage) == "bitflow-step" {
		tags = "grpcnotrace" // as in the Makefile, which says why
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", file, "-tags="+tags, "-buildvcs=false", fmt.Sprintf("-trimpath=%t", !o.quick),
		"-ldflags=-s -X bitflow.com/bitflow/libs/version.stamp="+o.version, mainPackage)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	build.Stderr = os.Stderr
	return build.Run()
}

func (o options) readPrograms(dir, arch string) ([]pack.Program, error) {
	var programs []pack.Program
	for _, name := range o.programNames() {
		file := filepath.Join(dir, name)
		program, err := pack.Read(file)
		if err != nil {
			return nil, err
		}
		if program.Arch != arch {
			return nil, fmt.Errorf("%s is built for %s, but -arch asks for %s", file, program.Arch, arch)
		}
		programs = append(programs, program)
	}
	return programs, nil
}
