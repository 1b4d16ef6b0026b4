package workflows

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/spec"
	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/runner"
	"bitflow.com/bitflow/libs/workflow/trigger"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
)

var kinds = []string{serverless.FunctionKind, serverless.WorkflowKind, serverless.WorkflowRuntimeKind}

// runHere runs a request with what a runtime pod runs it with.
func (c *call) runHere(ctx context.Context, bundle workflow.Bundle, code map[string][]byte, request trigger.Request) (outcome, error) {
	running, err := runner.Start(ctx, bundle, code, runner.Options{Output: c.ErrOrStderr()})
	if err != nil {
		return outcome{}, err
	}
	defer running.Close()
	reply, status := running.Invoke(ctx, request)
	return outcome{reply, status}, nil
}

// readBundle returns the named workflow of the manifests, and its functions' code by their names.
func (c *call) readBundle(paths []string, codeDir string) (bundle workflow.Bundle, code map[string][]byte, err error) {
	objects, err := c.readManifests(paths)
	if err != nil {
		return bundle, nil, err
	}
	declared, err := c.findWorkflow(objects)
	if err != nil {
		return bundle, nil, err
	}
	bundle = workflow.Bundle{Namespace: declared.Namespace, Name: declared.Name, Spec: declared.Spec, Functions: map[string]serverless.FunctionSpec{}}
	code = map[string][]byte{}
	for _, name := range declared.Spec.Functions() {
		function, err := findFunction(objects, declared.Namespace, name)
		if err != nil {
			return bundle, nil, err
		}
		path, err := findCode(codeDir, name, function.Environment)
		if err != nil {
			return bundle, nil, err
		}
		if code[name], err = readCode(path, nil); err != nil {
			return bundle, nil, err
		}
		function.Environment = environmentOf(path)
		bundle.Functions[name] = function
	}
	return bundle, code, nil
}

// readManifests returns the objects from the last to the first: as with kubectl apply, the last of a name stands.
func (c *call) readManifests(paths []string) ([]manifest.Object, error) {
	reader := &manifest.Reader{Stdin: c.InOrStdin()}
	for _, path := range paths {
		reader.Read(path)
	}
	var problems []error
	for _, problem := range reader.Problems {
		problems = append(problems, fmt.Errorf("%s: %s", problem.Place, problem.Message))
	}
	for _, object := range reader.Objects {
		if kind := object.GetKind(); object.GetAPIVersion() == serverless.GroupVersion.String() && !slices.Contains(kinds, kind) {
			problems = append(problems, fmt.Errorf("%s: kind: %q is none of %s", object.Place("kind"), kind, strings.Join(kinds, ", ")))
		}
		if object.GetNamespace() == "" {
			object.SetNamespace(cmp.Or(c.cluster.Namespace(), metav1.NamespaceDefault))
		}
	}
	slices.Reverse(reader.Objects)
	return reader.Objects, errors.Join(problems...)
}

func (c *call) findWorkflow(objects []manifest.Object) (*serverless.Workflow, error) {
	var found *manifest.Object
	var others []string
	for _, object := range objects {
		switch asked := c.cluster.Namespace(); {
		case object.GetKind() != serverless.WorkflowKind:
		case object.GetName() != c.name, asked != "" && object.GetNamespace() != asked:
			others = append(others, object.GetNamespace()+"/"+object.GetName())
		case found == nil:
			found = &object
		case found.GetNamespace() != object.GetNamespace():
			return nil, exit.Usage.Errorf("several namespaces have a workflow %q: give -n", c.name)
		}
	}
	if found == nil {
		return nil, exit.NotFound.Errorf("the files have no workflow %q; they have %s", c.name, cmp.Or(strings.Join(others, ", "), "none"))
	}
	declared, err := decodeWorkflow(found)
	if err != nil {
		return nil, fmt.Errorf("workflow %q (%s): %w", c.name, found.Place(""), err)
	}
	return declared, nil
}

func decodeWorkflow(object *manifest.Object) (*serverless.Workflow, error) {
	if version := object.GetAPIVersion(); version != serverless.GroupVersion.String() {
		return nil, fmt.Errorf("apiVersion: %q is not %s", version, serverless.GroupVersion)
	}
	text, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	declared, err := workflow.Decode(text)
	if err == nil {
		_, err = workflow.Compile(&declared.Spec)
	}
	return declared, err
}

// findFunction returns the spec of a Function, so that its memory holds here too. None is needed.
func findFunction(objects []manifest.Object, namespace, name string) (function serverless.FunctionSpec, err error) {
	for _, object := range objects {
		if object.GetKind() == serverless.FunctionKind && object.GetNamespace() == namespace && object.GetName() == name {
			if problems := spec.Decode("spec", object.Object["spec"], &function); len(problems) > 0 {
				err = fmt.Errorf("function %q (%s): %s: %s", name, object.Place(problems[0].Field), problems[0].Field, problems[0].Message)
			}
			break
		}
	}
	return function, err
}

// findCode returns a function's file. The environment, if one is declared, picks among several.
func findCode(dir, function string, declared serverless.Environment) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", exit.Usage.Errorf("--code-dir: %w", err)
	}
	var found []string
	for _, entry := range entries {
		name, environment := entry.Name(), environmentOf(entry.Name())
		if strings.TrimSuffix(name, filepath.Ext(name)) == function && environment != "" && (declared == "" || declared == environment) {
			found = append(found, filepath.Join(dir, name))
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", fmt.Errorf("function %q has several files, %s: keep one", function, strings.Join(found, " and "))
	case declared != "":
		return "", exit.NotFound.Errorf("function %q is declared as %s, and %s has no such file for it", function, declared, dir)
	default:
		return "", exit.NotFound.Errorf("function %q has no code: %s has no %[1]s.py, %[1]s.js or %[1]s.go", function, dir)
	}
}
