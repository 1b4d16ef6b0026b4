package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"io"
	"log"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// A stand-in for a system image in OCI's format, which runs as root and has /bin as a link.
func baseImage(t *testing.T) v1.Image {
	var content bytes.Buffer
	files := tar.NewWriter(&content)
	check(t, files.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "bin", Linkname: "usr/bin"}))
	check(t, files.Close())
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }, tarball.WithMediaType(types.OCILayer))
	check(t, err)
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: "root", Cmd: []string{"node"}, Env: []string{"PATH=/usr/local/go/bin:/usr/bin"}},
	})
	check(t, err)
	image, err = mutate.AppendLayers(image, layer)
	check(t, err)
	return image
}

func TestTheRuntimeIsBuiltOnTheNamedBase(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	host, out := server.Listener.Addr().String(), t.TempDir()
	base, err := name.NewTag(host + "/base:1")
	check(t, err)
	saved := filepath.Join(t.TempDir(), "base.tar")
	check(t, remote.Write(base, baseImage(t)))
	check(t, tarball.WriteToFile(saved, base, baseImage(t)))
	args := []string{"-tag", "1", "-arch", "amd64", "-bin", headersOnly(t, elf.EM_X86_64, elf.PT_LOAD), "-out", out}

	check(t, run(t.Context(), append(args, "-runtime-base", saved), io.Discard))
	check(t, run(t.Context(), append(args, "-runtime-base", base.String(), "-push", "-registry", host+"/team"), io.Discard))
	tag, err := name.NewTag(host + "/team/" + runtimeProgram + ":1")
	check(t, err)
	pushed, err := remote.Image(tag)
	check(t, err)
	check(t, validate.Image(pushed))

	for _, image := range []v1.Image{pushed, fromArchive(t, out+"/bitflow-images-amd64.tar", "bitflow.local/"+runtimeProgram+":1")} {
		file, err := image.ConfigFile()
		check(t, err)
		file.Config.Labels = nil
		want := v1.Config{User: "65532:65532", Entrypoint: []string{"/" + runtimeProgram}, Env: []string{"PATH=/usr/local/go/bin:/usr/bin"}}
		if diff := cmp.Diff(want, file.Config); diff != "" {
			t.Errorf("the configuration (-want +got):\n%s", diff)
		}
		kinds := map[string]byte{}
		for files := tar.NewReader(mutate.Extract(image)); ; {
			header, err := files.Next()
			if err != nil {
				break
			}
			kinds[header.Name] = header.Typeflag
		}
		if diff := cmp.Diff(map[string]byte{"bin": tar.TypeSymlink, runtimeProgram: tar.TypeReg}, kinds); diff != "" {
			t.Errorf("the files (-want +got):\n%s", diff)
		}
	}

	err = run(t.Context(), append(args, "-runtime-base", saved, "-arch", "arm64", "-bin", headersOnly(t, elf.EM_AARCH64, elf.PT_LOAD)), io.Discard)
	if err == nil || !strings.Contains(err.Error(), "for linux/amd64, not linux/arm64") {
		t.Errorf("a base for another architecture: got %v", err)
	}
}
