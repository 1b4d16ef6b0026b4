package operator_test

import (
	"errors"
	"strings"
	"testing"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

func TestBitflowctlShowsAndExplains(t *testing.T) {
	s := parallel(t)
	node, cordoned := s.Node("a", 4), s.Node("b", 4)
	s.Patch(cordoned, `spec: {unschedulable: true}`)
	s.Source("a", "stage=0", at(node))
	s.Source("slip", "Stage=0")
	chain(s, 2, "")
	s.WaitReady("s2", 1)
	first := s.Pods("s1")[0].Name
	rig.Eventually(t, func() error {
		return s.Prints("status", 0, "2 declared, of which no step takes 1; 2 outputs", "s1 one-to-one 1 1/1 1 0 PodsReady")
	})
	rig.Must(t,
		s.Prints("get sources -l stage=0", 0, "LABELS a Ready tcp://a.invalid:9000 - s1"),
		s.Prints("get pods -o yaml "+first, 0, "node: "+node.Name, "sources: - a"),
		s.Prints("get steps nothing", 3, `no step "nothing"`),
		s.Prints("get steps -o xml", 2, "table, json, yaml"),
		s.Prints("nodes", 0, node.Name+" Ready 2 2 200m, 13107Mi 400m of 400m (100%)"),
		s.Prints("graph", 0, "a (source) └── s1 (one-to-one, 1/1 ready) └── s2", "slip (taken by no step)"),
		s.Prints("graph --pods --search stage=1 -o dot", 0, `[label="`+first+`\non `+node.Name+`; for a"]`, `v0 -> v1 [label="1"]; }`),
		s.Prints("graph -o mermaid", 0, "flowchart LR", "v2 -- 1 --> v3"),

		s.Prints("explain s1 a", 0, "pod "+first+" runs on "+node.Name, "yes spec.ingest[0] stage = 0 it has stage=0",
			node.Name+" chosen budget 400m CPU and 26214Mi / 2 slots = share 200m CPU"),
		s.Prints("explain s1 a -o json", 0, `"node": "`+cordoned.Name+`", "rejection": "cordoned"`),
		s.Prints("explain s1 slip", 1, "the label Stage=0 differs only in case"),
		s.Prints("explain s1", 0, "takes 1 of 4 sources", "Near misses: slip"),
		s.Prints("explain s1 output."+first+".out", 1, "no recursion the data has not been through this step it has been through s1"),
		s.Prints("explain --source a", 0, "Step s1 takes source a", "Taken by: s1 in pod "+first),
		s.Prints("explain --source slip", 1, "No step takes source slip", "Near misses: s1 spec.ingest[0] the label Stage=0"),
		s.Prints("explain S1", 3, `did you mean "s1"`),
	)

	s.Step("large", "0", "", `minResources: {cpu: 350m}`)
	s.WaitCondition("large", apiv1.ConditionReady, "NoRoom", "")
	rig.Eventually(t, func() error { return s.Prints("status", 1, "Needs attention: step large: 0 of 1 pods are ready") })
	rig.Must(t, s.Prints("explain large a", 1, "waits: 0 of 2 allowed nodes", "out of CPU budget", "this pod gets 350m CPU", "that makes 550m CPU"))
}

func TestBitflowctlShowsPodsThatWaitAndNodesThatAreLost(t *testing.T) {
	s := parallel(t)
	node := s.Node("a", 4)
	s.Source("db-1", "stage=0")
	s.Step("small", "0", "", "")
	s.WaitReady("small", 1)
	s.Step("large", "0", "1", `minResources: {cpu: 350m}`)
	s.Step("behind", "1", "", "")
	status := s.WaitCondition("large", apiv1.ConditionReady, "NoRoom", "")
	const noRoom = "0 of 1 allowed nodes can take the pod: 1 out of CPU budget"
	rig.Must(t, rig.Equal("reasons", []apiv1.WaitingReason{{Reason: "NoRoom", Message: noRoom, Pods: 1}}, status.WaitingReasons))
	rig.Eventually(t, func() error {
		return errors.Join(
			s.Prints("status", 1, "1 of 3 ready; 2 wait to be created"),
			s.Prints("get pods", 0, "large Waiting - db-1 "+noRoom),
			s.Prints("graph --search db-1", 0, "large (one-to-one, 0/1 ready) 1 waiting: "+noRoom+" │ └── behind"),
			s.Prints("graph --pods", 0, "db-1 (no pod of behind yet) its input has to come from step large first"),
			s.Prints("explain behind", 1, "yes spec.ingest[0] stage = 1 0 of 1 sources pass, and 1 more once their pods run"))
	})

	s.Lose(node)
	s.PatchStatus(node, `status: {conditions: [{type: Ready, status: Unknown}]}`)
	rig.Eventually(t, func() error {
		if _, printed := s.Ctl("", "explain", "small", "db-1"); !strings.Contains(printed, "chosen, but not Ready") {
			return errors.New(printed)
		}
		return nil
	})
}

func TestBitflowctlPrintsNothingThatATerminalWouldActOn(t *testing.T) {
	s := parallel(t)
	source := s.NewSource("a", "stage=0")
	source.Spec.URL = "tcp://\x1b[2Jhost:1"
	s.Create(source)
	rig.Eventually(t, func() error { return s.Prints("get sources", 0, "a Invalid tcp://\uFFFD[2Jhost:1") })
	if _, printed := s.Ctl("", "status"); strings.Contains(printed, "\x1b") {
		t.Errorf("there are colours or codes in a pipe: %q", printed)
	}
}
