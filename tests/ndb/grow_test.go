//go:build e2e && linux

package ndb

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/ndb/node"
)

func (c cluster) grow(t *testing.T) {
	const odd = "it's `odd`"
	c.makeTable(t, odd, 2)
	if !official {
		c.makeTable(t, "spread", 4)
	}
	began := time.Now()
	steps := regexp.MustCompile(`^(adding|creating|reorganizing)`)
	k := killer{t: t, name: func(now state) string { return steps.FindString(now.ready.Message) }}
	c.whileServing(t, func() {
		c.edit(t, `{ndbd: {nodes: 4}}`)
		end := c.follow(t, "Ready", func(now state) bool {
			k.visit(now)
			return now.isReady()
		})
		same(t, "the data nodes", end.Status.DataNodes, "4/4")
		same(t, "the fingerprint, beside the annotation", end.Status.Fingerprint, end.Annotations[fingerprintAnnotation])
	})
	same(t, "the steps at which the manager was killed", strings.Join(k.steps, " "), "adding creating reorganizing")

	suite.MustRefuse(t, c.String(), `{"ndbd": {"nodes": 2}}`, "cannot take data off a node")
	suite.MustRefuse(t, c.String(), `{"ndbd": {"redundancy": 4}}`, "redundancy cannot change")
	suite.MustRefuse(t, c.String(), `{"ndbd": {"nodes": 5}}`, "redundancy has to divide")

	// A new node finds its group again, although the config that it first ran gave it none.
	replace(t, c.pod(node.Data, 3))
	suite.Eventually(t, func() error {
		views := c.views(t.Context())
		for _, view := range views {
			if n, _ := view.Find(node.FirstDataID + 3); n.Grouped && n.Group == 1 {
				return nil
			}
		}
		return fmt.Errorf("the last node is not in the second group: %v", views)
	})

	if official {
		same(t, "the nodes that hold shop.orders", value(t, c.root(t), "SELECT COUNT(DISTINCT node_id) FROM ndbinfo.memory_per_fragment WHERE fq_name = 'shop/def/orders'"), "4")
		return
	}
	events := c.history(t, began)
	same(t, "the groups that were created", events.named("create-nodegroup").with("result", "Ok").values("nodes"), "5,6")
	statements := events.named("sql").values("statement")
	for table, want := range map[string]int{"orders": 1, odd: 1, "spread": 0} {
		for _, format := range []string{"ALTER TABLE `shop`.%s ALGORITHM=INPLACE, REORGANIZE PARTITION", "OPTIMIZE TABLE `shop`.%s"} {
			statement := fmt.Sprintf(format, quoted(table))
			same(t, statement, strings.Count(statements, statement), want)
		}
	}
	same(t, "the fewest nodes that a table spans", value(t, c.root(t), "SELECT MIN(data_nodes) FROM standin.ndb_tables"), "4")
}
