package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// enterCheckout moves into a stand-in for the checkout, whose programs only print their name and
// version. They build in a moment, for any architecture. The real ones run in tests/e2e.
func enterCheckout(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GOWORK", "off")
	write(t, "go.mod", "module bitflow.com/bitflow\ngo 1.26\n")
	write(t, chartFile, `appVersion: "1.2.3"`)
	write(t, "libs/version/version.go", "package version\nvar stamp string\nfunc String() string { return stamp }")
	for program, dir := range mainPackages {
		write(t, dir+"/main.go", fmt.Sprintf(`package main; import "bitflow.com/bitflow/libs/version"; func main() { print(%q, " ", version.String()) }`, program))
	}
}

func TestAnArchiveHoldsEveryProgramUnderTheChartsName(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	if runtime.GOOS != "linux" {
		t.Skip("the programs are for Linux")
	}
	enterCheckout(t)
	check(t, run(t.Context(), nil, io.Discard))

	for _, program := range (options{}).programNames() {
		image := fromArchive(t, "dist/bitflow-images-"+runtime.GOARCH+".tar", "bitflow.local/"+program+":1.2.3")
		write(t, program, string(entrypoint(t, image, runtime.GOARCH)))
		printed, err := exec.Command("./" + program).CombinedOutput()
		if want := program + " 1.2.3"; err != nil || string(printed) != want {
			t.Errorf("the image's program printed %q (%v), want %q", printed, err, want)
		}
	}
}

func TestTwoCheckoutsGiveTheSameArchive(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	var archives [2][]byte
	for i := range archives {
		enterCheckout(t)
		check(t, run(t.Context(), []string{"-arch", "amd64"}, io.Discard))
		var err error
		archives[i], err = os.ReadFile("dist/bitflow-images-amd64.tar")
		check(t, err)
	}
	if !bytes.Equal(archives[0], archives[1]) {
		t.Error("the archives differ")
	}
}

func TestBuiltProgramsUnderASecondTagAreANewImageWithTheSameLayer(t *testing.T) {
	bin := headersOnly(t, elf.EM_X86_64, elf.PT_LOAD)
	var manifests []*v1.Manifest
	for _, tag := range []string{"old", "new"} {
		out := t.TempDir()
		check(t, run(t.Context(), []string{"-bin", bin, "-arch", "amd64", "-tag", tag, "-out", out}, io.Discard))
		manifest, err := fromArchive(t, out+"/bitflow-images-amd64.tar", "bitflow.local/bitflow-step:"+tag).Manifest()
		check(t, err)
		manifests = append(manifests, manifest)
	}
	if manifests[0].Config.Digest == manifests[1].Config.Digest {
		t.Error("both tags name the same image")
	}
	if diff := cmp.Diff(manifests[0].Layers, manifests[1].Layers); diff != "" {
		t.Errorf("the layers differ:\n%s", diff)
	}
}

func TestAPushUsesTheLoginAndServesBothArchitectures(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	login := &authn.Basic{Username: "user", Password: "secret"}
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != login.Username || password != login.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	host := server.Listener.Addr().String()

	enterCheckout(t)
	t.Setenv("DOCKER_CONFIG", "docker")
	write(t, "docker/config.json", "{}")
	args := []string{"-push", "-registry", host + "/team", "-tag", "v2", "-arch", "arm64,amd64"}
	if err := run(t.Context(), args, io.Discard); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("without a login: got %v, want the registry's 401", err)
	}
	write(t, "docker/config.json", fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, host, login.Username, login.Password))
	check(t, run(t.Context(), args, io.Discard))

	for _, program := range (options{}).programNames() {
		tag, err := name.NewTag(host + "/team/" + program + ":v2")
		check(t, err)
		for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
			image, err := remote.Image(tag, remote.WithAuth(login), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
			check(t, err)
			check(t, validate.Image(image))
			executable, err := elf.NewFile(bytes.NewReader(entrypoint(t, image, arch)))
			check(t, err)
			if executable.Machine != machine {
				t.Errorf("%s for %s holds a program for %s", tag, arch, executable.Machine)
			}
		}
	}
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	good, text := headersOnly(t, elf.EM_X86_64, elf.PT_LOAD), t.TempDir()
	write(t, filepath.Join(text, options{}.programNames()[0]), "#!/bin/sh\necho a script\n")

	for want, args := range map[string][]string{
		"-push needs -registry":    {"-push", "-bin", t.TempDir()},
		`-registry ""`:             {"-registry", ""},
		`-registry "team"`:         {"-registry", "team"},
		`-registry "https://`:      {"-registry", "https://registry.example.com"},
		`-tag "1.0+build"`:         {"-tag", "1.0+build"},
		`-version "1 -X a=b"`:      {"-version", "1 -X a=b"},
		`-arch "amd64,"`:           {"-arch", "amd64,"},
		`argument "push"`:          {"push"},
		"top of the checkout":      {"-tag", ""},
		"no such file":             {"-bin", t.TempDir()},
		"not a Linux program":      {"-bin", text},
		"CGO_ENABLED=0":            {"-bin", headersOnly(t, elf.EM_X86_64, elf.PT_INTERP)},
		"built for EM_RISCV":       {"-bin", headersOnly(t, elf.EM_RISCV, elf.PT_LOAD)},
		`-runtime-base "none.tar"`: {"-runtime-base", "none.tar"},
		"but -arch asks for arm64": {"-arch", "arm64"},
	} {
		out := t.TempDir()
		err := run(t.Context(), append([]string{"-tag", "1", "-arch", "amd64", "-bin", good, "-out", out}, args...), io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", args, err, want)
		}
		if left, _ := os.ReadDir(out); len(left) > 0 {
			t.Errorf("%q: left %v", args, left)
		}
	}
}

// headersOnly returns a folder in which each program is just the headers of an executable.
func headersOnly(t *testing.T, machine elf.Machine, segment elf.ProgType) string {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01") // 64 bits, little-endian, version 1
	var content bytes.Buffer
	check(t, binary.Write(&content, binary.LittleEndian, header))
	check(t, binary.Write(&content, binary.LittleEndian, elf.Prog64{Type: uint32(segment)}))

	dir := t.TempDir()
	for program := range mainPackages {
		write(t, filepath.Join(dir, program), content.String())
	}
	return dir
}

func fromArchive(t *testing.T, archive, imageName string) v1.Image {
	t.Helper()
	tag, err := name.NewTag(imageName)
	check(t, err)
	image, err := tarball.ImageFromPath(archive, &tag)
	check(t, err)
	check(t, validate.Image(image))
	return image
}

// entrypoint returns the program that the image runs, having checked that user 65532 may run it.
func entrypoint(t *testing.T, image v1.Image, arch string) []byte {
	t.Helper()
	config, err := image.ConfigFile()
	check(t, err)
	if config.Config.User != "65532:65532" || config.OS != "linux" || config.Architecture != arch {
		t.Errorf("the image runs as %q on %s, want 65532:65532 on linux/%s", config.Config.User, config.Platform(), arch)
	}
	flat := mutate.Extract(image)
	defer flat.Close()
	for files := tar.NewReader(flat); ; {
		header, err := files.Next()
		check(t, err)
		want := int64(0o755)
		if filepath.Clean(header.Name) == "tmp" {
			want = 0o1777
		} else if filepath.Ext(header.Name) == ".jar" {
			want = 0o644
		}
		if header.Mode != want {
			t.Errorf("%s has the mode %o, want %o", header.Name, header.Mode, want)
		}
		if "/"+header.Name == config.Config.Entrypoint[0] {
			content, err := io.ReadAll(files)
			check(t, err)
			return content
		}
	}
}

func write(t *testing.T, file, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(file), 0o700))
	check(t, os.WriteFile(file, []byte(content), 0o700))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
