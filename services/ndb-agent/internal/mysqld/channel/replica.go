package channel

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

const (
	start = "START REPLICA FOR CHANNEL ''"
	stop  = "STOP REPLICA FOR CHANNEL ''"
)

// replica is what mysqld says of the channel.
type replica struct {
	// source is empty if there is no channel.
	source source
	// A receiver that is started need not be connected.
	started, connected, applying bool
	// gap is set if the applier has stopped where the source has marked its log as incomplete.
	gap     bool
	lag     *int64
	problem string
}

func (c *Channel) observe(ctx context.Context) (replica, error) {
	rows, err := sqltext.Rows(ctx, c.db, "SHOW REPLICA STATUS FOR CHANNEL ''")
	if sqltext.Refusal(err) == errNoChannel || err == nil && len(rows) == 0 {
		return replica{}, nil
	} else if err != nil {
		return replica{}, fmt.Errorf("read the channel's status: %w", err)
	}
	row := rows[0]
	r := replica{
		started: row["Replica_IO_Running"] != "No", connected: row["Replica_IO_Running"] == "Yes", applying: row["Replica_SQL_Running"] == "Yes",
		problem: cmp.Or(row["Last_SQL_Error"], row["Last_IO_Error"]),
	}
	if lag, err := strconv.ParseInt(row["Seconds_Behind_Source"], 10, 64); err == nil {
		r.lag = &lag
	}
	r.gap = !r.applying && (row["Last_SQL_Errno"] == "1590" || row["Last_SQL_Errno"] == "13119" || strings.Contains(r.problem, "LOST_EVENTS"))
	r.source, err = parseSource(net.JoinHostPort(row["Source_Host"], row["Source_Port"]))
	return r, err
}

// epoch returns the last that this cluster has applied or been restored to, or 0.
func (c *Channel) epoch(ctx context.Context) (uint64, error) {
	var epoch *uint64
	err := c.db.QueryRowContext(ctx, "SELECT MAX(epoch) FROM mysql.ndb_apply_status").Scan(&epoch)
	if err != nil {
		return 0, fmt.Errorf("read the last epoch: %w", err)
	}
	if epoch == nil {
		return 0, nil
	}
	return *epoch, nil
}

// change gives a stopped receiver its login, and the further options. Without a host among those, it keeps its position.
func (c *Channel) change(ctx context.Context, further string) error {
	var authority string
	if len(c.orders.Authority) > 0 {
		authority = c.authorityFile()
		err := agent.WriteFile(authority, c.orders.Authority)
		if err != nil {
			return err
		}
	}
	err := sqltext.ExecSecret(ctx, c.db, fmt.Sprintf(
		"CHANGE REPLICATION SOURCE TO SOURCE_USER = %s, SOURCE_PASSWORD = %s, SOURCE_SSL = 1, SOURCE_SSL_CA = %s%s FOR CHANNEL ''",
		sqltext.String(c.orders.Username), sqltext.String(string(c.orders.Password)), sqltext.String(authority), further))
	if err != nil {
		return fmt.Errorf("change the replication source: %w", err)
	}
	told := *c.orders
	told.Told = true
	return c.save(&told)
}

// point sets source and position in one statement, so that no crash can part them.
func (c *Channel) point(ctx context.Context, to position) error {
	further := fmt.Sprintf(", SOURCE_HOST = %s, SOURCE_PORT = %d, SOURCE_AUTO_POSITION = 0, SOURCE_CONNECT_RETRY = 2, SOURCE_RETRY_COUNT = 86400",
		sqltext.String(to.source.Host), to.source.Port)
	if to.file != "" {
		further += fmt.Sprintf(", SOURCE_LOG_FILE = %s, SOURCE_LOG_POS = %d", sqltext.String(to.file), to.offset)
	}
	return c.change(ctx, further)
}
