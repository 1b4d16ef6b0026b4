package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/pflag"

	"bitflow.com/bitflow/tests/ndb/standin/mgmd"
	"bitflow.com/bitflow/tests/ndb/standin/ndbd"
	"bitflow.com/bitflow/tests/ndb/standin/restore"
	"bitflow.com/bitflow/tests/ndb/standin/sqlshim"
)

const realMysqld = "/opt/mysql/bin/mysqld"

var version = cmp.Or(os.Getenv("NDB_STANDIN_VERSION"), "9.6.0")

func main() {
	name := filepath.Base(os.Args[0])
	if err := run(name, os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: ERROR -- %v\n", name, err)
		os.Exit(1)
	}
}

func run(name string, args []string) error {
	if name == "mysqld" {
		return sqlshim.Main(realMysqld, args)
	}
	define, known := map[string]func(*pflag.FlagSet) program{"ndb_mgmd": managementNode, "ndbmtd": dataNode, "ndb_restore": restorer}[name]
	if !known {
		return errors.New("call this program ndb_mgmd, ndbmtd, ndb_restore or mysqld")
	}
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	start := define(flags)
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	return start(ctx)
}

// A program runs once its flags are parsed.
type program func(context.Context) error

func managementNode(flags *pflag.FlagSet) program {
	o := mgmd.Options{Version: version, Journal: os.Stdout}
	flags.StringVarP(&o.File, "config-file", "f", "", "config.ini")
	flags.IntVar(&o.ID, "ndb-nodeid", 0, "this node's id")
	flags.Bool("initial", false, "ignore any cached config")
	foreground := flags.Bool("nodaemon", false, "stay in the foreground")
	cache := flags.Bool("config-cache", true, "keep the config in a cache")
	return func(ctx context.Context) error {
		if !*foreground || *cache || o.ID == 0 {
			return errors.New("the stand-in needs --nodaemon, --config-cache=0 and --ndb-nodeid")
		}
		return mgmd.Run(ctx, o)
	}
}

func dataNode(flags *pflag.FlagSet) program {
	o := ndbd.Options{Version: version, Journal: os.Stdout}
	flags.IntVar(&o.ID, "ndb-nodeid", 0, "this node's id")
	flags.StringVarP(&o.ConnectString, "ndb-connectstring", "c", "", "the management nodes")
	flags.BoolVar(&o.Initial, "initial", false, "wipe the node's files")
	foreground := flags.Bool("foreground", false, "stay in the foreground")
	return func(ctx context.Context) error {
		if !*foreground || o.ID == 0 || o.ConnectString == "" {
			return errors.New("the stand-in needs --foreground, --ndb-nodeid and --ndb-connectstring")
		}
		return ndbd.Run(ctx, o)
	}
}

func restorer(flags *pflag.FlagSet) program {
	o := restore.Options{Journal: os.Stdout}
	flags.StringVarP(&o.ConnectString, "ndb-connectstring", "c", "", "the management nodes")
	flags.IntVar(&o.Slot, "ndb-nodeid", 0, "the API slot to use")
	flags.IntVarP(&o.Backup, "backupid", "b", 0, "the backup")
	flags.IntVarP(&o.Node, "nodeid", "n", 0, "the data node that wrote the files")
	flags.StringVar(&o.Path, "backup-path", "", "the folder BACKUP-<id>")
	flags.BoolVarP(&o.Meta, "restore-meta", "m", false, "make the tables")
	flags.BoolVarP(&o.Data, "restore-data", "r", false, "load the rows")
	flags.BoolVarP(&o.Epoch, "restore-epoch", "e", false, "record the backup's epoch")
	flags.BoolVar(&o.DisableIndexes, "disable-indexes", false, "leave the indexes out")
	flags.BoolVar(&o.RebuildIndexes, "rebuild-indexes", false, "make the indexes")
	return func(ctx context.Context) error { return restore.Run(ctx, o) }
}
