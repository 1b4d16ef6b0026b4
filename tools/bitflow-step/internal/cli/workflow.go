package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/libs/credentials"
	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/call"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
)

// workflowURLVariable is set by the local cluster, which has no DNS.
const workflowURLVariable = "BITFLOW_WORKFLOW_URL"

func workflowCommand() *cobra.Command {
	var w step.Workflow
	var url, flow string
	var access credentials.Flags
	command := &cobra.Command{
		Use:     "workflow NAME",
		Short:   "Call a workflow for each sample or window, and emit its results",
		Example: "  bitflow-step workflow alert --when anomaly --in tcp://detector:9000",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one workflow, as in: bitflow-step workflow alert --in tcp://detector:9000")
			}
			return nil
		},
	}
	flags := command.Flags()
	addWindowFlags(flags, &w.Size)
	flags.StringVar(&w.When, "when", "", "call only where this `metric` is neither 0 nor NaN")
	flags.StringVar(&flow, "flow", "", "`name` of the flow to start at (default the workflow's start)")
	flags.StringVar(&url, "url", "", "`URL` of the workflow's runtime, or of a gateway (default $"+workflowURLVariable+", or http://NAME:8080)")
	flags.DurationVar(&w.RetryFor, "retry-for", time.Hour, "how long to hold the samples back and try again while a function cannot reach a service")
	access.AddFlags(flags)
	return processorCommand(command, func(config *sdk.Config) (_ sdk.Factory, err error) {
		name := flags.Arg(0)
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("%q cannot be the name of a workflow", name)
		}
		client, err := access.Client()
		if err != nil {
			return nil, err
		}
		if w.Client, err = call.NewClient(client, cmp.Or(url, os.Getenv(workflowURLVariable)), name, flow); err != nil {
			return nil, fmt.Errorf("--url: %w", err)
		}
		w.MustExist = slices.ContainsFunc(inputsOf(config.Inputs), func(text string) bool {
			input, err := endpoint.ParseInput(text)
			return err == nil && input.Local()
		})
		return w.New, checkWindowFlags(flags, w.Size)
	})
}
