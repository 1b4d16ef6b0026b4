package medusa

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
)

func TestEachNodeGetsItsLikeInTheBackup(t *testing.T) {
	const whole = `{"finished": 1, "nodes": [{"fqdn": "o-b-sts-0", "release_version": "4.1.9"}, {"fqdn": "o-a-sts-1", "release_version": "4.1.9"}, {"fqdn": "o-a-sts-0", "release_version": "4.1.9"}]}`
	for _, c := range []struct{ stored, version, pods, want string }{
		{whole, "4.1.10", "o-a-sts-0 o-a-sts-1 o-b-sts-0", "o-a-sts-0 o-a-sts-1 o-b-sts-0"},
		{whole, "5.0.9", "n-x-sts-0 n-y-sts-0 n-y-sts-1", "o-b-sts-0 o-a-sts-0 o-a-sts-1"},
		{whole, "5.0.9", "n-x-sts-0 n-x-sts-1 n-x-sts-2", "racks of [1 2] nodes, and the datacenter has racks of [3]"},
		{whole, "4.0.17", "o-a-sts-0 o-a-sts-1 o-b-sts-0", "whose files 4.0.17 cannot read"},
		{`{"finished": null, "nodes": [{"fqdn": "a-0"}], "incomplete_nodes": 1, "missing_nodes": 1}`, "5.0.9", "a-0", "it has 1 of 3 nodes"},
		{`null`, "5.0.9", "a-0", "has no backup named"},
	} {
		var stored *backup
		if err := json.Unmarshal([]byte(c.stored), &stored); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, pod := range strings.Fields(c.pods) {
			source, err := sourceOf(node.Job{Pod: pod, Pods: strings.Fields(c.pods), Version: c.version}, stored)
			if errors.Is(err, agent.ErrRefused) {
				source = err.Error()
			}
			got = append(got, source)
		}
		if !strings.Contains(strings.Join(got, " "), c.want) {
			t.Errorf("%s: got %q, want %q", c.pods, got, c.want)
		}
	}
}
