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
	"strings"

	"bitflow.com/bitflow/tools/localcluster/internal/programs"
)

const (
	medusaVersion = "0.31.0"
	cqlshVersion  = "6.2.2"
)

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
