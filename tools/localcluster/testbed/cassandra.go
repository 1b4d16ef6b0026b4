//go:build linux

package testbed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"bitflow.com/bitflow/tools/images/pack"
	"bitflow.com/bitflow/tools/localcluster/internal/programs"
)

// No image can be pulled, so these are put together from the programs' own packages, under the names and
// with the layout of the official ones. They have none of those images' scripts.

const (
	// layout is part of the name under which an image is cached. Raise it with a change to one.
	layout        = "2"
	medusaVersion = "0.31.0"
	cqlshVersion  = "6.2.2"
)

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

// SeaweedFS returns the path of an S3 server.
func SeaweedFS(ctx context.Context) (string, error) { return programs.FindSeaweedFS(ctx, progress) }

// CassandraHome returns the home of the Java that a release runs on, and the folder of its jars.
func CassandraHome(ctx context.Context, version string) (java, jars string, _ error) {
	major := 17
	if strings.HasPrefix(version, "4.") {
		major = 11
	}
	java, javaErr := programs.FindJava(ctx, major, progress)
	jars, err := programs.FindCassandra(ctx, version, progress)
	return java, jars, errors.Join(javaErr, err)
}

var unneededOfJava = regexp.MustCompile(`^(jmods|man|include|legal|demo|src\.zip|ct\.sym|lib(awt|splash|jawt|font|jsound|lcms|javajpeg|mlib|freetype|harfbuzz|saproc).*)$`)

// Cassandra is the image cassandra:VERSION.
func Cassandra(version string) Archive {
	return cached("cassandra", version, "docker.io/library/cassandra", func(ctx context.Context, scratch string) ([]files, []string, error) {
		home, jars, err := CassandraHome(ctx, version)
		if err != nil {
			return nil, nil, err
		}
		java, cassandra := files{}, files{}
		err = errors.Join(java.addTree("/opt/java/openjdk", home, unneededOfJava), cassandra.addTree("/opt/cassandra/lib", jars, nil))
		// Java finds these two folders above its own. The native code in Cassandra's jars needs them too.
		for _, name := range []string{"libz.so.1", "libstdc++.so.6", "libgcc_s.so.1"} {
			java["/usr/lib/"+name] = filepath.Join(home, "..", name)
		}
		system, systemErr := withPython(ctx, scratch, "/opt/cassandra/bin/cqlsh", "cqlsh", cqlshVersion, "cqlshlib.__main__ import main")
		return append(system, java, cassandra), []string{"PATH=/opt/cassandra/bin:/opt/java/openjdk/bin", "CASSANDRA_HOME=/opt/cassandra", "LANG=C.UTF-8"}, errors.Join(err, systemErr)
	})
}

// Medusa is the image k8ssandra/medusa.
var Medusa = cached("medusa", medusaVersion, "docker.io/k8ssandra/medusa", func(ctx context.Context, scratch string) ([]files, []string, error) {
	layers, err := withPython(ctx, scratch, "/home/cassandra/bin/medusa", "cassandra-medusa", medusaVersion, "medusa.medusacli import cli as main")
	return layers, []string{"PATH=/home/cassandra/bin", "LANG=C.UTF-8"}, err
})

// withPython returns a layer with this machine's Python and C library, and one with a program from PyPI.
func withPython(ctx context.Context, scratch, command, name, version, entry string) ([]files, error) {
	python, system, err := pythonFiles(ctx)
	if err != nil {
		return nil, err
	}
	for place := range maps.Clone(system) {
		if filepath.Base(place) != "libc.so.6" {
			continue
		}
		for _, other := range []string{"libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libresolv.so.2", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6"} {
			system[filepath.Join(filepath.Dir(place), other)] = filepath.Join(filepath.Dir(place), other)
		}
	}
	packages, err := programs.FindPythonPackage(ctx, name, version, progress)
	if err != nil {
		return nil, err
	}
	program := files{command: filepath.Join(scratch, name)}
	script := fmt.Appendf(nil, "#!%s/python3\nimport site\nsite.addsitedir('/opt/packages')\nfrom %s\nmain()\n", filepath.Dir(python), entry)
	return []files{system, program}, errors.Join(program.addTree("/opt/packages", packages, nil), os.WriteFile(program[command], script, 0o600))
}

func cached(name, version, repository string, describe func(ctx context.Context, scratch string) (layers []files, env []string, _ error)) Archive {
	return func(ctx context.Context) (string, error) {
		return programs.Make(ctx, "the image of "+name+" "+version, "image-"+name+"-"+version+"-"+layout, "image.tar", progress, func(ctx context.Context, scratch, path string) error {
			layers, env, err := describe(ctx, scratch)
			if err != nil {
				return err
			}
			image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Env: env}})
			for _, layer := range layers {
				content, tarErr := layer.tar()
				if err := errors.Join(err, tarErr); err != nil {
					return err
				}
				image, err = mutate.AppendLayers(image, static.NewLayer(content, types.DockerUncompressedLayer))
			}
			if err != nil {
				return err
			}
			return pack.WriteArchive(path, map[string]v1.Image{repository + ":" + version: image})
		})
	}
}
