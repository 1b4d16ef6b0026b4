package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

var (
	maven     = bundle{title: "Maven", folder: "maven", names: []string{"mvn"}, condaPackages: []string{"maven", "openjdk=17"}, needsLibraries: true}
	seaweedFS = bundle{title: "SeaweedFS", folder: "seaweedfs", names: []string{"weed"}, condaPackages: []string{"seaweedfs"}}
)

// FindSeaweedFS finds weed, which is an S3 server.
func FindSeaweedFS(ctx context.Context, progress func(message string)) (string, error) {
	return findSingle(ctx, seaweedFS, progress)
}

// FindJava returns the home of a Java of that major version.
func FindJava(ctx context.Context, major int, progress func(message string)) (string, error) {
	java, err := findCached(ctx, bundle{
		title: fmt.Sprint("Java ", major), folder: fmt.Sprint("java-", major), names: []string{"java"},
		condaPackages: []string{fmt.Sprint("openjdk=", major)}, needsLibraries: true,
	}, progress)
	return filepath.Join(filepath.Dir(java), "env", "lib", "jvm"), err
}

// FindCassandra returns a folder with the jars of a release, which Maven fetches.
func FindCassandra(ctx context.Context, version string, progress func(message string)) (string, error) {
	const project = `<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>test</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.cassandra</groupId><artifactId>cassandra-all</artifactId><version>%s</version></dependency></dependencies></project>`
	return Make(ctx, "Cassandra "+version, "cassandra-"+version, "lib", progress, func(ctx context.Context, scratch, path string) error {
		mvn, err := findSingle(ctx, maven, progress)
		if err != nil {
			return err
		}
		err = os.WriteFile(filepath.Join(scratch, "pom.xml"), fmt.Appendf(nil, project, version), 0o600)
		if err != nil {
			return err
		}
		fetch := exec.CommandContext(ctx, mvn, "--quiet", "--batch-mode", "dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+path)
		fetch.Dir, fetch.Env = scratch, append(os.Environ(), "PATH="+os.Getenv("PATH")+":"+filepath.Join(filepath.Dir(mvn), "env", "bin"))
		return run(fetch)
	})
}

// FindPythonPackage returns a folder with a release from PyPI, and what it depends on.
func FindPythonPackage(ctx context.Context, name, version string, progress func(message string)) (string, error) {
	return Make(ctx, name+" "+version, name+"-"+version, "packages", progress, func(ctx context.Context, _, path string) error {
		return run(exec.CommandContext(ctx, "python3", "-m", "pip", "install", "--quiet", "--target", path, name+"=="+version))
	})
}

// Make returns the path of a file or a tree in the user's cache, which write makes if it is missing.
func Make(ctx context.Context, title, folder, name string, progress func(message string), write func(ctx context.Context, scratch, path string) error) (string, error) {
	return findCached(ctx, bundle{title: title, folder: folder, names: []string{name}, fill: func(ctx context.Context, scratch, bin string) error {
		return write(ctx, scratch, filepath.Join(bin, name))
	}}, progress)
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, output)
	}
	return nil
}
