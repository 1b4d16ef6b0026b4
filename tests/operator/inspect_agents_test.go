package operator_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

// The pod is simulated, so the test reports in its agent's place.
func TestBitflowctlShowsConnectivityAndRegions(t *testing.T) {
	s := parallel(t)
	s.Node("a", 4)
	s.Source("a", "stage=0")
	s.Step("s", "0", "", `agent: true`)
	s.WaitReady("s", 1)
	pod := s.Pods()[0].Name
	token, err := s.RunKubectl("", "-n", s.Name, "create", "token", "default", "--audience", apiv1.AgentAudience, "--bound-object-kind", "Pod", "--bound-object-name", pod)
	rig.Must(t, err)
	report := func(body string) {
		request, err := http.NewRequest(http.MethodPut, s.GatewayURL()+"/state/job/s/pe/"+pod+"/connectivity", strings.NewReader(body))
		rig.Must(t, err)
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
		code, reply := rig.Send(request)
		rig.Must(t, rig.Equal(reply, http.StatusOK, code))
	}

	report(`{"connectivity": "Partial", "message": "input a is down"}`)
	rig.Eventually(t, func() error {
		return s.Prints("status", 1, "CONNECTIVITY STATUS s one-to-one 1 1/1 1 0 1 Partial", "Needs attention: pod "+pod+": connectivity is Partial: input a is down")
	})
	rig.Eventually(t, func() error {
		return errors.Join(
			s.Prints("get pods", 0, "a Partial input a is down"),
			s.Prints("graph --pods", 0, "; Partial) input a is down"),
			s.Prints("explain s a", 0, "its connectivity is Partial (input a is down)"))
	})

	report(`{"connectivity": "Full"}`)
	region := &apiv1.BitflowRegion{ObjectMeta: s.Meta("r"), Spec: apiv1.RegionSpec{StartStep: "s"}}
	s.Create(region)
	rig.Eventually(t, func() error { return s.Prints("status", 0, "1 Full", "REGION STATE", "r Started") })
	rig.Eventually(t, func() error {
		return errors.Join(
			s.Prints("get regions r -o yaml", 0, "health: HEALTH_WAITING", "startStep: s"),
			s.Prints("graph", 0, "s (one-to-one, 1/1 ready; 1 Full; region r: Started) waiting for"),
			s.Prints("explain s", 0, "connectivity is 1 Full; region r is Started (waiting for"))
	})

	rig.Must(t, s.Prints("region reset none", 3, `no region "none"`), s.Prints("region reset r", 0, "is requested"))
	rig.Eventually(t, func() error {
		err := s.Client.Get(t.Context(), s.Key("r"), region)
		return errors.Join(err, rig.Equal("whether the coordinator has taken the request", true, region.Status.HandledReset != ""))
	})

	s.Create(&apiv1.BitflowRegion{ObjectMeta: s.Meta("astray"), Spec: apiv1.RegionSpec{StartStep: "none"}})
	rig.Eventually(t, func() error { return s.Prints("status", 1, `region astray: spec.startStep: there is no step "none"`) })
}
