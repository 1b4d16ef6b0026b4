//go:build e2e && linux

package dbsuite

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// HistoryIn turns the history on with nothing but a database's name, given as the chart's value under history.database.
// It expects an incident to outlive the history's pod, which has no volume.
func (s *Suite) HistoryIn(t *testing.T, value string) {
	t.Helper()
	set := func(values string) {
		check(t, s.helm(t.Context(), "upgrade", "bitflow", chart, "--reuse-values", "--set="+values))
	}
	set("analysis.enabled=true,history.enabled=true,history.database." + value)
	defer func() {
		set("analysis.enabled=false,history.enabled=false")
		s.Eventually(t, func() error {
			if printed, err := s.tryBitflowctl(t, "status"); err != nil {
				return fmt.Errorf("without the analysis again, bitflowctl status says: %s", printed)
			}
			return nil
		})
	}()

	// Any pod of the namespace may record.
	const gateway = "--selector=app.kubernetes.io/component=gateway"
	pod := s.Field(t, "pods", "{.items[0].metadata.name}", gateway)
	token := s.Kubectl(t, "create", "token", "bitflow-gateway", "--audience="+apiv1.AgentAudience, "--bound-object-kind=Pod", "--bound-object-name="+pod)
	records, err := proto.Marshal(&pb.Records{Incidents: []*pb.Incident{{
		Id: "kept", Source: "db-1", Start: timestamppb.Now(), End: timestamppb.Now(), Tags: map[string]string{"host": "o'brien"}, Revision: 1,
		Metrics: []string{"load"}, Series: []*pb.IncidentSeries{{Name: "load"}},
	}}})
	check(t, err)
	route := fmt.Sprintf("http://%s:8888/v1/pods/%s/history", s.Field(t, "service/bitflow-gateway", "{.spec.clusterIP}"), pod)
	s.Eventually(t, func() error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, route, bytes.NewReader(records))
		check(t, err)
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
		response, err := new(http.Transport).RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if reply, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", response.Status, reply)
		}
		return nil
	})

	s.Kubectl(t, "delete", "pods", "--selector=app.kubernetes.io/component=history")
	s.Eventually(t, func() error {
		listed, err := s.tryBitflowctl(t, "incidents", "--since=1h", "--tag=host=o'brien")
		if strings.Count(listed, " kept ") != 1 {
			return fmt.Errorf("bitflowctl incidents says:\n%s", listed)
		}
		return err
	})
}
