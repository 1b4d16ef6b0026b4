//go:build linux

package testbed

import (
	"context"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"bitflow.com/bitflow/tools/images/pack"
	"bitflow.com/bitflow/tools/localcluster/internal/programs"
)

// No image can be pulled, so the databases' are put together from the programs' own packages, under the
// names and with the layout of the official ones. They have none of those images' scripts.

// layout is part of the name under which an image is cached. Raise it with a change to one.
const layout = "2"

// An Archive returns the path of a file with an image, which it first puts together if the user's cache lacks it.
// That needs the network, so call it in Config.Prepare as well.
type Archive func(context.Context) (string, error)

// Load puts an image on the node.
func (b *Bed) Load(ctx context.Context, archive Archive) error {
	path, err := archive(ctx)
	if err != nil {
		return err
	}
	return execute(ctr(ctx, "images", "import", path))
}

func cached(name, version, repository string, describe func(ctx context.Context, scratch string) (layers []files, env []string, _ error)) Archive {
	return func(ctx context.Context) (string, error) {
		return programs.Make(ctx, "the image of "+name+" "+version, "image-"+name+"-"+version+"-"+layout, "image.tar", progress, func(ctx context.Context, scratch, path string) error {
			layers, env, err := describe(ctx, scratch)
			if err != nil {
				return err
			}
			contents := make([][]byte, len(layers))
			for i, layer := range layers {
				contents[i], err = layer.tar()
				if err != nil {
					return err
				}
			}
			return writeImage(path, repository+":"+version, env, contents...)
		})
	}
}

// writeImage takes each layer as a tar file.
func writeImage(path, name string, env []string, layers ...[]byte) error {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Env: env}})
	if err != nil {
		return err
	}
	for _, layer := range layers {
		image, err = mutate.AppendLayers(image, static.NewLayer(layer, types.DockerUncompressedLayer))
		if err != nil {
			return err
		}
	}
	return pack.WriteArchive(path, map[string]v1.Image{name: image})
}
