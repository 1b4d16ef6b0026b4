package operator_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/tests/rig"
)

func TestListsComeInPagesAndShowWhoHasWhat(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	s.Node("b", 16)
	inShardOne := 0
	for _, source := range s.Sources("s", 10, "stage=0") {
		if match.ShardOf(source.GetName(), 2) == 1 {
			inShardOne++
		}
	}
	s.Source("other", "stage=none")
	s.Step("merge", "0", "", `{type: all-to-one, shards: 2}`)
	s.WaitReady("merge", 2)

	type page struct {
		Sources, Nodes []struct{ Name string }
		NextPageToken  string
		HiddenNodes    int
	}
	get := func(route string, wantStatus int) (reply page, err error) {
		status, body := rig.Get(s.GatewayURL() + route)
		return reply, errors.Join(rig.Equal("the status of "+route+", with "+body, wantStatus, status), json.Unmarshal([]byte(body), &reply))
	}
	rig.Eventually(t, func() error {
		route := "/v1/sources?limit=7&step=merge&namespace=" + s.Name
		first, err := get(route, http.StatusOK)
		second, secondErr := get(route+"&pageToken="+first.NextPageToken, http.StatusOK)
		_, refused := get(route+"&selector=a%3D%3D%3Db", http.StatusBadRequest)
		nodes, nodesErr := get("/v1/nodes?limit=1", http.StatusOK)
		return errors.Join(err, secondErr, refused, nodesErr,
			rig.Equal("the pages", "7 [{s-7} {s-8} {s-9}]", fmt.Sprint(len(first.Sources), " ", second.Sources, second.NextPageToken)),
			rig.Equal("one node, and a count of the rest", true, len(nodes.Nodes) == 1 && nodes.HiddenNodes > 0),
			s.Prints("get sources --limit 2 --step merge", 0, "LABELS s-0 Ready", "s-1.invalid:9000 - merge stage=0 There are more sources than --limit 2."),
			s.Prints("get steps", 0, "merge all-to-one 10 2/2"),
			s.Prints("get steps -o yaml", 0, "sources: - s-0 - s-1"),
			s.Prints("get pods --step merge", 0, "READS SHARD", fmt.Sprintf(" %d sources 1", inShardOne), fmt.Sprintf(" %d sources 0", 10-inShardOne)),
			s.Prints("graph --pods", 0, fmt.Sprintf("shard 1 with %d sources", inShardOne)))
	})
}
