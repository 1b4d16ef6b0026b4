//go:build linux

package testbed

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"bitflow.com/bitflow/tools/localcluster/internal/programs"
	"bitflow.com/bitflow/tools/testbin"
)

// NDBRepository is the name of the official image of MySQL NDB Cluster, without a tag.
const NDBRepository = "container-registry.oracle.com/mysql/community-cluster"

const (
	mysqlVersion = "9.6.0"
	mysqlHome    = "/opt/mysql"
)

// NDB is the image [NDBRepository]:VERSION, with the stand-ins of tests/ndb/standin as they are in this checkout.
// They report that version, but every tag has the same real mysqld.
func NDB(version string) Archive {
	return func(ctx context.Context) (string, error) {
		base, err := programs.Make(ctx, "the image layer of MySQL "+mysqlVersion, "image-mysql-"+mysqlVersion+"-"+layout, "layer.tar", progress, writeMySQLLayer)
		if err != nil {
			return "", err
		}
		standIn, err := buildNDBStandIn(ctx)
		if err != nil {
			return "", err
		}
		program, err := os.ReadFile(standIn)
		if err != nil {
			return "", err
		}
		// The name changes with the stand-in, so an image of older code is never taken for this one.
		prefix := filepath.Join(filepath.Dir(base), "ndb-"+version+"-")
		path := fmt.Sprintf("%s%.8x.tar", prefix, sha256.Sum256(program))
		if exists(path) {
			return path, nil
		}
		older, _ := filepath.Glob(prefix + "*.tar")
		for _, image := range older {
			_ = os.Remove(image)
		}
		return path, writeNDBImage(path, version, base, standIn)
	}
}

func buildNDBStandIn(ctx context.Context) (string, error) {
	program := Program("ndb-standin")
	command := exec.CommandContext(ctx, "go", "build", "-ldflags=-s", "-buildvcs=false", "-o", program, "./tests/ndb/standin")
	command.Dir, command.Env = testbin.Root(), append(os.Environ(), "CGO_ENABLED=0")
	return program, execute(command)
}

func writeNDBImage(path, version, base, standIn string) error {
	mysql, readErr := os.ReadFile(base)
	standIns, err := files{"/usr/sbin/ndb_mgmd": standIn, "/usr/sbin/ndbmtd": standIn, "/usr/sbin/mysqld": standIn, "/usr/bin/ndb_restore": standIn}.tar()
	if err := errors.Join(readErr, err); err != nil {
		return err
	}
	return writeImage(path, NDBRepository+":"+version, []string{"PATH=/usr/sbin:/usr/bin", "NDB_STANDIN_VERSION=" + version}, mysql, standIns)
}

// The other plugins, such as those for LDAP and Kerberos, would bring large libraries.
var neededOfMySQL = regexp.MustCompile(`^component_(reference_cache|log_.*|validate_password)\.so$`)

// writeMySQLLayer writes all of the image that does not change with the checkout.
func writeMySQLLayer(ctx context.Context, scratch, path string) error {
	home, err := programs.FindMySQLRelease(ctx, mysqlVersion, progress)
	if err != nil {
		return err
	}
	binaries := []string{filepath.Join(home, "bin", "mysqld"), filepath.Join(home, "bin", "mysql")}
	found := files{binaries[0]: binaries[0], binaries[1]: binaries[1]}
	plugins, _ := filepath.Glob(filepath.Join(home, "lib", "plugin", "*"))
	for _, plugin := range plugins {
		if neededOfMySQL.MatchString(filepath.Base(plugin)) {
			found[plugin] = plugin
		}
	}
	for _, name := range []string{"sh", "bash", "cat", "ls", "mkdir", "rm", "sleep", "tee", "touch"} {
		tool, err := exec.LookPath(name)
		if err != nil {
			return err
		}
		found["/usr/bin/"+name], binaries = tool, append(binaries, tool)
	}
	share := filepath.Join(home, "share", "mysql")
	if err := errors.Join(found.addLibraries(ctx, binaries...), found.addTree(share, share, nil)); err != nil {
		return err
	}

	// The client finds its libraries beside its own folder, so it cannot be copied to /usr/bin.
	layer := files{"/bin/sh": found["/usr/bin/sh"], "/usr/bin/mysql": filepath.Join(scratch, "mysql")}
	err = os.WriteFile(layer["/usr/bin/mysql"], []byte("#!/bin/sh\nexec "+mysqlHome+"/bin/mysql \"$@\"\n"), 0o600)
	if err != nil {
		return err
	}
	for place, file := range found {
		layer[strings.Replace(place, home, mysqlHome, 1)] = file
	}
	content, err := layer.tar()
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
