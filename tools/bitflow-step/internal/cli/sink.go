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

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/database"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
)

// passwordVariable is the one that MySQL's own programs read.
const passwordVariable = "MYSQL_PWD"

func sinkCommand() *cobra.Command {
	var staleAfter time.Duration
	command := &cobra.Command{
		Use:   "sink",
		Short: "Write samples to a file or standard output, serve them to Prometheus, or insert them into MySQL",
		Example: `  bitflow-step sink --in tcp://node-1:9000 --out samples.csv
  bitflow-step sink --in tcp://node-1:9000 --out prometheus://:9100
  MYSQL_PWD=… bitflow-step sink --in tcp://node-1:9000 --out 'mysql://bitflow@db:3306/metrics?table=samples'`,
	}
	command.Flags().DurationVar(&staleAfter, "stale-after", 5*time.Minute, "how long a series is served to Prometheus without a new value")
	return processorCommand(command, func(config *sdk.Config) (newStep sdk.Factory, err error) {
		scheme := strings.ToLower(config.Output[:max(0, strings.Index(config.Output, "://"))])
		switch {
		case scheme == "prometheus" && staleAfter <= 0:
			return nil, fmt.Errorf("--stale-after: %v is not positive", staleAfter)
		case scheme == "prometheus":
			newStep, err = prometheusSink(config.Output, staleAfter)
		case command.Flags().Changed("stale-after"):
			return nil, errors.New("--stale-after has no effect without --out prometheus://")
		case scheme == "mysql":
			var address database.Address
			address, err = database.ParseAddress(config.Output, os.Getenv(passwordVariable))
			newStep = step.MySQLSink(address)
		default:
			if _, err := endpoint.ParseOutput(config.Output); err != nil {
				return nil, fmt.Errorf("--out: %w; sink also takes prometheus:// and mysql://", err)
			}
			return step.Pass, nil
		}
		if err != nil {
			return nil, fmt.Errorf("--out: %w", err)
		}
		config.Output = "" // These steps emit nothing.
		return newStep, nil
	})
}

func prometheusSink(out string, staleAfter time.Duration) (sdk.Factory, error) {
	u, err := url.Parse(out)
	if err != nil || u.Port() == "" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("expected prometheus://:PORT, with a host and a path if need be")
	}
	address := net.JoinHostPort(cmp.Or(u.Hostname(), os.Getenv(bindAddressVariable)), u.Port())
	return step.PrometheusSink{Address: address, Path: cmp.Or(u.Path, "/metrics"), StaleAfter: staleAfter}.New, nil
}
