package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"sigs.k8s.io/yaml"
)

const (
	// noRegistry is the chart's default: a name for images that are loaded onto the nodes.
	noRegistry = "bitflow.local"
	chartFile  = "charts/bitflow/Chart.yaml"
)

type options struct {
	tags        map[string]name.Tag // by program
	version     string
	arches      []string
	out, bin    string
	runtimeBase string
	push, quick bool
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("images", flag.ExitOnError)
	registry := flags.String("registry", noRegistry, "images are named `REGISTRY`/PROGRAM:TAG; it may end in a path")
	tag := flags.String("tag", "", "the images' `TAG` (default: the chart's appVersion)")
	arches := flags.String("arch", runtime.GOARCH, "amd64, arm64, or both with a comma between")
	flags.StringVar(&o.version, "version", "", "the version that programs and images report (default: the tag)")
	flags.StringVar(&o.out, "out", "dist", "write `DIR`/bitflow-images-ARCH.tar")
	flags.BoolVar(&o.push, "push", false, "push instead, with the credentials of docker login or podman login")
	flags.BoolVar(&o.quick, "quick", false, "share the ordinary build's cache; the images then depend on the checkout's path")
	flags.StringVar(&o.bin, "bin", "", "build nothing, and pack the static programs in `DIR`")
	flags.StringVar(&o.runtimeBase, "runtime-base", "", "build the image of workflows' pods too, on this `IMAGE` with go, python3 and node: a full name, or a .tar of docker save")
	if err := flags.Parse(args); err != nil {
		return o, err
	}

	o.arches = slices.Compact(slices.Sorted(strings.SplitSeq(*arches, ",")))
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case slices.ContainsFunc(o.arches, func(arch string) bool { return arch != "amd64" && arch != "arm64" }):
		return o, fmt.Errorf("-arch %q: want amd64, arm64 or amd64,arm64", *arches)
	case o.push && *registry == noRegistry:
		return o, errors.New("-push needs -registry: name one that you may write to")
	case strings.Contains(*registry, "//"):
		return o, fmt.Errorf("-registry %q: want a host and a path, not a URL", *registry)
	case strings.ContainsAny(o.version, " \t\n'\""):
		return o, fmt.Errorf("-version %q: want no spaces or quotes", o.version)
	}

	if *tag == "" {
		if *tag, err = appVersion(); err != nil {
			return o, fmt.Errorf("find the default -tag (run this at the top of the checkout): %w", err)
		}
	}
	o.version = cmp.Or(o.version, *tag)
	o.tags, err = imageTags(*registry, *tag)
	return o, err
}

func imageTags(registry, tag string) (map[string]name.Tag, error) {
	tags := map[string]name.Tag{}
	for program := range mainPackages {
		// Strictly, or a registry without a host would mean an account on Docker Hub.
		parsed, err := name.NewTag(strings.TrimSuffix(registry, "/")+"/"+program+":"+tag, name.StrictValidation)
		if err != nil {
			return nil, fmt.Errorf("-registry %q and -tag %q make no name like registry.example.com/team/%s:1.0: %w", registry, tag, program, err)
		}
		tags[program] = parsed
	}
	return tags, nil
}

func appVersion() (string, error) {
	content, err := os.ReadFile(chartFile)
	if err != nil {
		return "", err
	}
	var chart struct {
		AppVersion string `json:"appVersion"`
	}
	err = yaml.Unmarshal(content, &chart)
	return chart.AppVersion, err
}
