package main

import (
	"context"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/authn"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"bitflow.com/bitflow/tools/images/pack"
)

// pushImages gives each program one tag, from which every node picks its own architecture.
// All is built before anything is pushed, so a compile error leaves no half of a release.
func (o options) pushImages(ctx context.Context, out io.Writer) error {
	variants := map[string][]mutate.IndexAddendum{}
	for _, arch := range o.arches {
		programs, err := o.programs(ctx, arch, out)
		if err != nil {
			return err
		}
		for _, program := range programs {
			variant, err := o.variant(ctx, program)
			if err != nil {
				return err
			}
			variants[program.Name] = append(variants[program.Name], variant)
		}
	}

	for _, program := range o.programNames() {
		tag := o.tags[program]
		// Some registries refuse a list in Docker's format of images in OCI's, as a base image may be.
		format := types.OCIImageIndex
		if member, err := variants[program][0].Add.MediaType(); err == nil && member == types.DockerManifestSchema2 {
			format = types.DockerManifestList
		}
		index := mutate.AppendManifests(mutate.IndexMediaType(empty.Index, format), variants[program]...)
		if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("push %s: %w", tag, err)
		}
		digest, err := index.Digest()
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "pushed %s@%s\n", tag, digest)
	}
	return nil
}

func (o options) variant(ctx context.Context, program pack.Program) (mutate.IndexAddendum, error) {
	image, err := o.image(ctx, program.Compressed())
	return mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: program.Arch}}}, err
}
