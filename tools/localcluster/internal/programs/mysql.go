package programs

import "context"

var mysql = bundle{title: "MySQL", folder: "mysql", names: []string{"mysqld"}, condaPackages: []string{"mysql-server"}, needsLibraries: true}

// FindMySQL finds mysqld. It passes over one on PATH, which may be MariaDB's, and is set up in another way.
func FindMySQL(ctx context.Context, progress func(message string)) (string, error) {
	return findCached(ctx, mysql, progress)
}
