package workflows

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"bitflow.com/bitflow/libs/workflow/trigger"
	"bitflow.com/bitflow/tools/bitflowctl/internal/connect"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

// outcome is the trigger's reply, and its HTTP status.
type outcome struct {
	trigger.Reply
	status int
}

func invokeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "invoke NAME", Short: "Run a workflow, and print the reply", Args: cobra.ExactArgs(1),
		Long: `Run a workflow, and print the reply as a line of JSON. The exit code is 0 only if it succeeds.

With --local it runs on this machine and needs no cluster: the workflow is read from -f, and each function from
DIR/<function>.py, .js or .go. What the functions print goes to standard error.`,
		Example: `  bitflowctl workflow invoke alert --data '{"score": 0.9}'
  bitflowctl workflow invoke alert --data '{"score": 0.9}' --local -f alert.yaml --code-dir functions/`,
	}
	data, flags := addData(command), command.Flags()
	flow := flags.String("flow", "", "the `name` of the flow to begin at; by default the start")
	local := flags.Bool("local", false, "run it on this machine")
	files := flags.StringArrayP("filename", "f", nil, "with --local: a file or folder with the workflow, or - for standard input (`PATH`, repeatable)")
	codeDir := flags.String("code-dir", "", "with --local: the `DIR` with the functions' code")
	return runs(command, func(ctx context.Context, c *call) error {
		if *local && (len(*files) == 0 || *codeDir == "") {
			return exit.Usage.Errorf("--local needs -f PATH and --code-dir DIR")
		} else if !*local && (len(*files) > 0 || *codeDir != "") {
			return exit.Usage.Errorf("-f and --code-dir need --local; in a cluster, kubectl applies the workflow")
		}
		parameters, err := c.parameters(*data)
		if err != nil {
			return err
		}
		request := trigger.Request{WorkflowName: c.name, FlowName: *flow, Parameters: parameters}
		if *local {
			bundle, code, err := c.readBundle(*files, *codeDir)
			if err != nil {
				return err
			}
			return c.print(c.runHere(ctx, bundle, code, request))
		}
		session, err := c.cluster.Open(ctx)
		if err != nil {
			return err
		}
		defer session.Close()
		return c.print(runInCluster(ctx, session, request))
	})
}

func addData(command *cobra.Command) *string {
	return command.Flags().String("data", "{}", "the parameters, a `JSON` object, or - to read it from standard input")
}

func (c *call) parameters(data string) (_ json.RawMessage, err error) {
	text := []byte(data)
	if data == "-" {
		if text, err = io.ReadAll(io.LimitReader(c.InOrStdin(), trigger.MaxRequestBytes+1)); err != nil {
			return nil, err
		}
	}
	switch {
	case len(text) > trigger.MaxRequestBytes:
		return nil, exit.Usage.Errorf("--data: it is larger than the limit of %d MiB", trigger.MaxRequestBytes>>20)
	case len(bytes.TrimSpace(text)) == 0:
		// A failed pipe or an unset variable leaves this, and must not run the workflow on nothing.
		return nil, exit.Usage.Errorf("--data: it is empty; write {} for no parameters")
	}
	parameters, err := trigger.Parameters(text)
	if err != nil {
		return nil, exit.Usage.Errorf("--data: %w", err)
	}
	return parameters, nil
}

func runInCluster(ctx context.Context, session *connect.Session, asked trigger.Request) (outcome, error) {
	body, err := show.Marshal(asked)
	if err != nil {
		return outcome{}, err
	}
	target := session.WebURL.ResolveReference(&url.URL{Path: trigger.Path, RawQuery: url.Values{"namespace": {session.Namespace}}.Encode()})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return outcome{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := session.Invoker.RoundTrip(request)
	if apierrors.IsNotFound(err) { // there is no invoker to get a token of
		return outcome{}, errTurnedOff
	} else if err != nil {
		return outcome{}, err
	}
	defer response.Body.Close()
	result := outcome{status: response.StatusCode}
	if err := json.NewDecoder(response.Body).Decode(&result.Reply); err != nil {
		return outcome{}, fmt.Errorf("the gateway answered %s, and its reply cannot be read: %w", response.Status, err)
	}
	return result, nil
}

// print takes what a run returns. A failure's reply is printed too, so that a script reads both alike.
func (c *call) print(result outcome, err error) error {
	if err != nil {
		return err
	}
	line, err := show.Marshal(result.Reply)
	if err != nil {
		return err
	}
	if _, err := c.OutOrStdout().Write(line); err != nil || result.Success {
		return err
	}
	return exitCodeOf(result.status).Errorf("%w", exit.ErrReported)
}

func exitCodeOf(status int) exit.Code {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return exit.Usage
	case http.StatusNotFound:
		return exit.NotFound
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		return exit.Unreachable
	case http.StatusUnauthorized, http.StatusForbidden:
		return exit.Denied
	default:
		return exit.Problem
	}
}
