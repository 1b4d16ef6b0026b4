//go:build e2e && linux

package dbsuite

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/tools/images/pack"
	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// NeedImages puts some of the suite's images on the node, unless they are there.
func (s *Suite) NeedImages(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, done := s.loaded.LoadOrStore(name, true); !done {
			check(t, s.Bed.Load(t.Context(), s.Images[name]))
		}
	}
}

// Pulled is an image from a registry, by its full name. The node has no way out, so it is pulled
// beforehand, and kept in bin.
func Pulled(image string) testbed.Archive {
	return func(ctx context.Context) (string, error) {
		path := testbed.Program("pulled-" + naming.Hash(image) + ".tar")
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
		reference, err := name.NewTag(image, name.StrictValidation)
		if err != nil {
			return "", err
		}
		pulled, err := remote.Image(reference, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain),
			remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
		if err != nil {
			return "", fmt.Errorf("pull %s: %w", image, err)
		}
		err = os.MkdirAll(filepath.Dir(path), 0o750)
		if err != nil {
			return "", err
		}
		return path, pack.WriteArchive(path, map[string]v1.Image{image: pulled})
	}
}
