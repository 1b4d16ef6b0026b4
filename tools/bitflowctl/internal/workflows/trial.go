package workflows

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/trigger"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

const (
	// startTimeout leaves a node the time to pull the runtime's image, and to compile.
	startTimeout   = 5 * time.Minute
	startPoll      = 200 * time.Millisecond
	cleanUpTimeout = 10 * time.Second
)

func testCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "test (--name NAME | --code FILE)", Short: "Call a function once, and print the reply",
		Long: `Call a function once, and print the reply as "workflow invoke" does.

With --code, that file runs on this machine, and no cluster is needed. Otherwise the stored function runs in the
cluster, in a workflow that is made for the call and deleted after it. Stored code never runs on this machine.`,
		Example: `  bitflowctl function test --code sample.py --data '{"a": 1}'
  bitflowctl function test --name sample --data '{"a": 1}'`,
	}
	given, data := addDefinition(command), addData(command)
	return aboutFunction(command, func(ctx context.Context, c *call) error {
		parameters, err := c.parameters(*data)
		switch {
		case err != nil:
			return err
		case given.code == "" && *given != (definition{}):
			return exit.Usage.Errorf("--env, --cpu and --memory need --code: a stored function runs as it is declared")
		case given.code == "":
			return c.print(c.tryInCluster(ctx, trigger.Request{Parameters: parameters}))
		}
		var function serverless.FunctionSpec
		code, err := given.apply(&function, c.InOrStdin())
		if err != nil {
			return err
		}
		name := cmp.Or(c.name, "function")
		bundle := workflow.Single(name, function)
		return c.print(c.runHere(ctx, bundle, map[string][]byte{name: code}, trigger.Request{WorkflowName: bundle.Name, Parameters: parameters}))
	})
}

// tryInCluster does not fetch the code and run it here: others may have written it, and it would have the user's credentials.
func (c *call) tryInCluster(ctx context.Context, request trigger.Request) (outcome, error) {
	s, function, err := c.openFunction(ctx)
	if err != nil {
		return outcome{}, err
	}
	if _, err := s.codeOf(ctx, function); err != nil {
		return outcome{}, err
	}
	session, err := c.cluster.Open(ctx)
	if err != nil {
		return outcome{}, err
	}
	defer session.Close()
	if session.Served != "" && session.Served != s.name {
		return outcome{}, exit.NotFound.Errorf("the installation serves namespace %s, not %s", session.Served, s.name)
	}
	if list, err := session.GetWorkflows(ctx, &pb.GetWorkflowsRequest{Namespace: s.name}); err == nil && !list.GetEnabled() {
		return outcome{}, errTurnedOff
	}

	trial := &serverless.Workflow{Spec: workflow.Single(function.Name, function.Spec).Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: s.name, GenerateName: "function-test-",
		// Should this process be killed, the workflow at least goes with the function.
		OwnerReferences: []metav1.OwnerReference{{APIVersion: serverless.GroupVersion.String(), Kind: serverless.FunctionKind, Name: function.Name, UID: function.UID}},
	}}
	err = s.Create(ctx, trial)
	if err != nil {
		return outcome{}, err
	}
	defer c.remove(ctx, s, trial)
	if err := s.waitUntilServed(ctx, trial); err != nil {
		return outcome{}, err
	}
	request.WorkflowName = trial.Name
	return runInCluster(ctx, session, request)
}

func (s *space) waitUntilServed(ctx context.Context, trial *serverless.Workflow) error {
	err := wait.PollUntilContextTimeout(ctx, startPoll, startTimeout, false, func(ctx context.Context) (bool, error) {
		if err := s.Get(ctx, client.ObjectKeyFromObject(trial), trial); err != nil {
			return false, err
		} else if trial.Status.ValidationError != "" {
			return false, fmt.Errorf("no workflow can call the function: %s", trial.Status.ValidationError)
		}
		return trial.Status.ReadyReplicas > 0, nil
	})
	if ready := meta.FindStatusCondition(trial.Status.Conditions, serverless.ConditionReady); wait.Interrupted(err) && ready != nil {
		return exit.Unreachable.Errorf("no pod has become ready for the function: %s", ready.Message)
	}
	return err
}

func (c *call) remove(ctx context.Context, s *space, trial *serverless.Workflow) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	err := s.Delete(ctx, trial)
	if client.IgnoreNotFound(err) != nil {
		fmt.Fprintf(c.ErrOrStderr(), "bitflowctl: workflow %s is left behind: %s\n", trial.Name, show.Inert(err.Error()))
	}
}
