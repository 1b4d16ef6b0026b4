// Package pack makes container images of static programs, without a container engine.
// The same program always gives the same bytes.
package pack

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// The user is a number, or the kubelet could not verify runAsNonRoot.
const user = "65532:65532"

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// A Program is a static Linux executable, ready to be a layer of an image.
type Program struct {
	// Name is the name of its file, and Arch its GOARCH.
	Name, Arch string

	content    []byte
	compressed bool
	// companion names a file that stands beside it, if any.
	companion        string
	companionContent []byte
}

// Read reads a program, and refuses one that could not start in an otherwise empty image.
func Read(file string) (Program, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return Program{}, err
	}
	program := Program{Name: filepath.Base(file), content: content}
	if program.Arch, err = staticArch(content); err != nil {
		return Program{}, fmt.Errorf("%s: %w", file, err)
	}
	return program, nil
}

func staticArch(content []byte) (string, error) {
	executable, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return "", fmt.Errorf("not a Linux program: %w", err)
	}
	if slices.ContainsFunc(executable.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		return "", errors.New("linked dynamically: build it with CGO_ENABLED=0")
	}
	arch, ok := architectures[executable.Machine]
	if !ok {
		return "", fmt.Errorf("built for %s, want amd64 or arm64", executable.Machine)
	}
	return arch, nil
}

// Compressed returns the program in the form that suits a registry. Elsewhere that would only cost time.
func (p Program) Compressed() Program {
	p.compressed = true
	return p
}

// Beside returns the program with another file in its folder.
func (p Program) Beside(name string, content []byte) Program {
	p.companion, p.companionContent = name, content
	return p
}

// Image returns an image that runs the program as /bin/NAME, not as root, and holds nothing else but
// an empty /tmp. Images of different versions are different images that share their layer.
func (p Program) Image(version string) (v1.Image, error) {
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: p.Arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Env: []string{"PATH=/bin"}},
	})
	if err != nil {
		return nil, err
	}
	return p.add(base, version, "bin/"+p.Name, tar.Header{Name: "bin/", Mode: 0o755}, tar.Header{Name: "tmp/", Mode: 0o1777})
}

// ImageOn is Image on top of another, whose variables stay. The program is /NAME there: a folder
// bin/ would hide the link that most systems have in that place.
func (p Program) ImageOn(base v1.Image, version string) (v1.Image, error) {
	return p.add(base, version, p.Name)
}

func (p Program) add(base v1.Image, version, path string, folders ...tar.Header) (v1.Image, error) {
	file, err := base.ConfigFile()
	if err != nil {
		return nil, err
	}
	if file.OS != "linux" || file.Architecture != p.Arch {
		return nil, fmt.Errorf("the image is for %s/%s, not linux/%s", file.OS, file.Architecture, p.Arch)
	}
	format, err := base.MediaType()
	if err != nil {
		return nil, err
	}
	layer, err := p.layer(format == types.OCIManifestSchema1, path, folders)
	if err != nil {
		return nil, err
	}
	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return nil, err
	}
	return mutate.Config(image, v1.Config{
		Entrypoint: []string{"/" + path},
		Env:        file.Config.Env,
		User:       user,
		Labels:     map[string]string{"org.opencontainers.image.title": p.Name, "org.opencontainers.image.version": version},
	})
}

func (p Program) layer(oci bool, path string, folders []tar.Header) (v1.Layer, error) {
	var content bytes.Buffer
	files := tar.NewWriter(&content)
	for _, folder := range folders {
		folder.Typeflag = tar.TypeDir
		if err := files.WriteHeader(&folder); err != nil {
			return nil, err
		}
	}
	if p.companion != "" {
		if err := addFile(files, filepath.Join(filepath.Dir(path), p.companion), 0o644, p.companionContent); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(addFile(files, path, 0o755, p.content), files.Close()); err != nil {
		return nil, err
	}
	plain, compressed := types.DockerUncompressedLayer, types.DockerLayer
	if oci {
		plain, compressed = types.OCIUncompressedLayer, types.OCILayer
	}
	layer := static.NewLayer(content.Bytes(), plain)
	if p.compressed {
		return tarball.LayerFromOpener(layer.Uncompressed, tarball.WithCompressedCaching, tarball.WithMediaType(compressed))
	}
	return layer, nil
}

func addFile(files *tar.Writer, name string, mode int64, content []byte) error {
	if err := files.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := files.Write(content)
	return err
}
