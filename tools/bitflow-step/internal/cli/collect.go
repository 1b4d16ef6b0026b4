package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/register"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
)

// minInterval is the kernel's tick for CPU time. Shorter intervals would measure nothing.
const minInterval = 10 * time.Millisecond

type collectFlags struct {
	interval                 time.Duration
	register, ownedByNode    bool
	node, namespace, address string
	labels                   pairs
}

func collectCommand() *cobra.Command {
	f := collectFlags{labels: pairs{}}
	command := &cobra.Command{
		Use:     "collect",
		Short:   "Measure this host's CPU, memory, disk and network",
		Example: "  bitflow-step collect --out listen://:9000 --register",
	}
	flags := command.Flags()
	flags.DurationVar(&f.interval, "interval", time.Second, "time between samples")
	flags.StringVar(&f.node, "node", os.Getenv("NODE_NAME"), "`name` of this host; else $NODE_NAME, else the host name")
	flags.BoolVar(&f.register, "register", false, "keep a BitflowSource named collector-NODE for the output")
	flags.BoolVar(&f.ownedByNode, "owned-by-node", false, "have the Node own the source, which then goes when the node does")
	flags.StringVar(&f.namespace, "namespace", os.Getenv("POD_NAMESPACE"),
		"`namespace` of the source; else $POD_NAMESPACE, else that of the credentials")
	flags.StringVar(&f.address, "address", os.Getenv("POD_IP"),
		"`host` in the source's URL; else $POD_IP, else the address that the output listens on")
	flags.Var(f.labels, "label", "further label of the source; may be repeated")
	return stepCommand(command, new(sdk.Config), f.prepare)
}

func (f *collectFlags) prepare(config *sdk.Config) (_ sdk.Factory, err error) {
	config.Live = true
	switch {
	case f.interval < minInterval:
		return nil, fmt.Errorf("--interval: %v is less than %v", f.interval, minInterval)
	case !f.register && len(f.labels) > 0:
		return nil, errors.New("--label has no effect without --register")
	case !f.register && f.ownedByNode:
		return nil, errors.New("--owned-by-node has no effect without --register")
	}
	if f.node == "" {
		if f.node, err = os.Hostname(); err != nil {
			return nil, fmt.Errorf("give --node, as the host name is unknown: %w", err)
		}
	}
	return func(rt *sdk.Runtime) (sdk.Step, error) {
		var keeper *register.Keeper
		if f.register {
			if keeper, err = f.keeper(config.Output, rt.Log()); err != nil {
				return nil, fmt.Errorf("--register: %w", err)
			}
		}
		return step.Collect(rt, f.interval, f.node, keeper)
	}, nil
}

func (f *collectFlags) keeper(out string, log *zap.Logger) (*register.Keeper, error) {
	output, err := endpoint.ParseOutput(out)
	if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	address := cmp.Or(f.address, output.Host(endpoint.Options{BindAddress: os.Getenv(bindAddressVariable)}))
	url, err := output.ClientURL(address)
	if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	if address == "" || net.ParseIP(address).IsUnspecified() {
		return nil, errors.New("the address that others reach this collector at is unknown: give --address, or set POD_IP")
	}
	source, err := register.ForCollector(f.node, url, f.labels)
	if err != nil {
		return nil, err
	}
	if f.ownedByNode {
		source.Node = f.node
	}
	return register.NewKeeper(source, f.namespace, log)
}
