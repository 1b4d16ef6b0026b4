package executing_test

import (
	"errors"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/tests/rig"
)

func functionCommands(s tenant) {
	const code = "def handler(params):\n    return {'n': params['n'] + 1}\n"
	given := func(stdin, command string, want int, text string) error {
		got, printed := s.Ctl(stdin, strings.Fields(command)...)
		return rig.Equal(command+", which printed "+printed, []any{want, true}, []any{got, strings.Contains(printed, text)})
	}
	rig.Must(s.t,
		given(code, "function create --name add --env python --code - --memory 200Mi", 0, "created"),
		given("# other", "function create --name add --env python --code -", 1, "exists already"),
		s.Prints("function update add --cpu 250m", 0, "updated"),
		given("", "function get add -o code", 0, code),
		s.Prints("function get --name add -o yaml", 0, "kind: Function", "cpu: 250m memory: 200Mi"),
		s.Prints("function get --name none", 3, `no function "none"`),
		s.Prints(`function test --name add --data {"n":9007199254740992}`, 0, `"result":{"n":9007199254740993}`))
	left := &serverless.WorkflowList{}
	rig.Must(s.t, s.Client.List(s.t.Context(), left, client.InNamespace(s.Name)), rig.Equal("workflows that the test has left", 0, len(left.Items)))

	s.declare("w", "add")
	rig.Eventually(s.t, func() error {
		return errors.Join(s.Prints("workflow list", 0, "w Serving 2/2 1 add"), s.Prints("function list", 0, "add Python 250m 200Mi", "Ready"))
	})
	rig.Must(s.t,
		s.Prints(`workflow invoke w --data {"n":1}`, 0, `{"success":true,"message":"ok",`, `"result":{"n":2}}`),
		s.Prints("workflow invoke w", 1, `"success":false`, "KeyError"),
		s.Prints("workflow invoke w --flow none", 3, "none"),
		s.Prints("workflow invoke none", 3, "no workflow"),
		given("def handler(:", "function update --name add --code -", 0, "call it: w. New pods take over once it has loaded"))
	rig.Eventually(s.t, func() error {
		return s.Prints("status", 1, `Needs attention: workflow w: function "add":`, "SyntaxError")
	})
	rig.Must(s.t, s.Prints("function delete --name add", 0, "deleted", "call it: w."), s.Prints("function delete --name add", 3))
}
