package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bitflow.com/bitflow/libs/credentials"
	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/alert"
	"bitflow.com/bitflow/tools/bitflow-step/internal/database"
	"bitflow.com/bitflow/tools/bitflow-step/internal/history"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
)

// passwordVariable is the one that MySQL's own programs read.
const passwordVariable = "MYSQL_PWD"

type sinkFlags struct {
	all, forAlerts *pflag.FlagSet

	staleAfter time.Duration
	dashboard  string
	access     credentials.Flags
}

func sinkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sink",
		Short: "Write samples to a file or standard output, send incidents to Alertmanager, serve Prometheus, or keep samples in the history, MySQL or Cassandra",
		Example: `  bitflow-step sink --in tcp://node-1:9000 --out samples.csv
  bitflow-step detect --in tcp://node-1:9000 --emit incidents | bitflow-step sink --in - --out alertmanager://localhost:9093
  bitflow-step sink --in tcp://node-1:9000 --out prometheus://:9100
  bitflow-step sink --out history://   # in a pod with an agent
  MYSQL_PWD=… bitflow-step sink --in tcp://node-1:9000 --out 'mysql://bitflow@db:3306/metrics?table=samples'
  CASSANDRA_PASSWORD=… bitflow-step sink --in tcp://node-1:9000 --out cassandra://bitflow@demo-dc1-service/metrics`,
	}
	f := sinkFlags{all: command.Flags(), forAlerts: pflag.NewFlagSet("", pflag.ContinueOnError)}
	f.all.DurationVar(&f.staleAfter, "stale-after", 5*time.Minute, "how long a series is served to Prometheus, or an alert fires, without a new sample")
	f.forAlerts.StringVar(&f.dashboard, "dashboard-url", "", "`URL` of the dashboard, for the links in alerts (default the gateway's, in a pod)")
	f.access.AddFlags(f.forAlerts)
	f.all.AddFlagSet(f.forAlerts)
	return processorCommand(command, f.prepare)
}

func (f *sinkFlags) prepare(config *sdk.Config) (newStep sdk.Factory, err error) {
	scheme := strings.ToLower(config.Output[:max(0, strings.Index(config.Output, "://"))])
	if strings.HasPrefix(scheme, "alertmanager+") {
		scheme = "alertmanager"
	}
	if err := f.check(scheme); err != nil {
		return nil, err
	}
	switch scheme {
	case "alertmanager":
		newStep, err = f.alertmanagerSink(config)
	case "prometheus":
		newStep, err = f.prometheusSink(config.Output)
	case "history":
		newStep, err = f.historySink(config.Output)
	case "mysql":
		address, err := database.ParseAddress(config.Output, os.Getenv(passwordVariable))
		if err != nil {
			return nil, fmt.Errorf("--out: %w", err)
		}
		newStep = step.DatabaseSink(address)
	case "cassandra":
		address, err := database.ParseCassandra(config.Output, os.Getenv("CASSANDRA_USERNAME"), os.Getenv("CASSANDRA_PASSWORD"))
		if err != nil {
			return nil, fmt.Errorf("--out: %w", err)
		}
		newStep = step.DatabaseSink(address)
	default:
		if _, err := endpoint.ParseOutput(config.Output); err != nil {
			return nil, fmt.Errorf("--out: %w; sink also takes prometheus://, alertmanager://, history://, mysql:// and cassandra://", err)
		}
		return step.Pass, nil
	}
	config.Output = "" // These steps emit nothing.
	return newStep, err
}

func (f *sinkFlags) check(scheme string) (err error) {
	if f.all.Changed("stale-after") && scheme != "prometheus" && scheme != "alertmanager" {
		return errors.New("--stale-after has no effect without --out prometheus:// or alertmanager://")
	}
	if f.staleAfter <= 0 {
		return fmt.Errorf("--stale-after: %v is not positive", f.staleAfter)
	}
	f.forAlerts.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && scheme != "alertmanager" {
			err = fmt.Errorf("--%s has no effect without --out alertmanager://", flag.Name)
		}
	})
	return err
}

func (f *sinkFlags) alertmanagerSink(config *sdk.Config) (_ sdk.Factory, err error) {
	sink := step.AlertmanagerSink{
		Options:      alert.Options{Transport: f.access.Transport, Lookup: net.DefaultResolver.LookupNetIP},
		StaleAfter:   f.staleAfter,
		Checkpointed: cmp.Or(config.CheckpointDir, os.Getenv(checkpointDirVariable)) != "",
	}
	if sink.URLs, err = alert.ParseAddress(config.Output); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	if sink.Dashboard, err = alert.FindDashboard(f.dashboard, os.Getenv); err != nil {
		return nil, fmt.Errorf("--dashboard-url: %w", err)
	}
	_, err = f.access.Transport(new(net.Dialer).DialContext) // A wrong flag should show now, and not with the first alert.
	return sink.New, err
}

func (f *sinkFlags) historySink(out string) (sdk.Factory, error) {
	client := history.NewClient(os.Getenv)
	switch {
	case !strings.EqualFold(out, "history://"):
		return nil, errors.New("--out: expected history:// with nothing after it, as an installation has one history")
	case f.all.Changed("record"):
		return nil, errors.New("--record has no effect with --out history://, which keeps all samples")
	case client == nil:
		return nil, fmt.Errorf("--out: %w", errNoAgent)
	}
	return step.HistorySink(client), nil
}

func (f *sinkFlags) prometheusSink(out string) (sdk.Factory, error) {
	u, err := url.Parse(out)
	if err != nil || u.Port() == "" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("--out: expected prometheus://:PORT, with a host and a path if need be")
	}
	address := net.JoinHostPort(cmp.Or(u.Hostname(), os.Getenv(bindAddressVariable)), u.Port())
	return step.PrometheusSink{Address: address, Path: cmp.Or(u.Path, "/metrics"), StaleAfter: f.staleAfter}.New, nil
}
