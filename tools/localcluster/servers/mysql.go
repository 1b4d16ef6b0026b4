package servers

import (
	"context"
	"testing"

	"bitflow.com/bitflow/tools/localcluster/internal/programs"
)

// MySQLRelease returns the folder whose bin has that release's mysqld and mysql.
func MySQLRelease(t testing.TB, version string) string {
	return find(t, func(ctx context.Context, progress func(string)) (string, error) {
		return programs.FindMySQLRelease(ctx, version, progress)
	})
}
