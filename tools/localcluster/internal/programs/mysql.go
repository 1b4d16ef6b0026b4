package programs

import (
	"context"
	"path/filepath"
)

var mysql = bundle{title: "MySQL", folder: "mysql", names: []string{"mysqld"}, condaPackages: []string{"mysql-server"}, needsLibraries: true}

// FindMySQL finds mysqld. It passes over one on PATH, which may be MariaDB's, and is set up in another way.
func FindMySQL(ctx context.Context, progress func(message string)) (string, error) {
	return findCached(ctx, mysql, progress)
}

// FindMySQLRelease returns the folder that a release's server and client are installed in, with their libraries.
func FindMySQLRelease(ctx context.Context, version string, progress func(message string)) (string, error) {
	mysqld, err := findCached(ctx, bundle{
		title: "MySQL " + version, folder: "mysql-" + version, names: []string{"mysqld", "mysql"},
		condaPackages: []string{"mysql-server=" + version, "mysql-client=" + version}, needsLibraries: true,
	}, progress)
	return filepath.Join(filepath.Dir(mysqld), "env"), err
}
