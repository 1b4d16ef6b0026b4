package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"bitflow.com/bitflow/tools/images/jolokia"
	"bitflow.com/bitflow/tools/images/pack"
)

// runtimeProgram runs users' functions, and so is the one program that needs more in its image.
const runtimeProgram = "bitflow-workflow-runtime"

// cassandraAgent reaches Cassandra's MBeans through Jolokia, which the official image lacks.
const cassandraAgent = "bitflow-cassandra-agent"

func (o options) image(ctx context.Context, program pack.Program) (v1.Image, error) {
	if program.Name == cassandraAgent {
		jar, err := jolokia.Jar(ctx)
		if err != nil {
			return nil, err
		}
		program = program.Beside("jolokia.jar", jar)
	}
	if program.Name != runtimeProgram {
		return program.Image(o.version)
	}
	image, err := readBase(ctx, o.runtimeBase, program.Arch)
	if err == nil {
		// Some readers of an archive take all layers of an image to be as the first is.
		image, err = program.Compressed().ImageOn(image, o.version)
	}
	if err != nil {
		return nil, fmt.Errorf("-runtime-base %q: %w", o.runtimeBase, err)
	}
	return image, nil
}

func readBase(ctx context.Context, base, arch string) (v1.Image, error) {
	if strings.HasSuffix(base, ".tar") {
		return tarball.ImageFromPath(base, nil)
	}
	reference, err := name.ParseReference(base)
	if err != nil {
		return nil, err
	}
	return remote.Image(reference, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
}
