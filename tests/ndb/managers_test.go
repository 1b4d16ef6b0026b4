//go:build e2e && linux

package ndb

import (
	"fmt"
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/ndb/node"
)

func (c cluster) managers(t *testing.T) {
	suite.Kubectl(t, "delete", "ndbrestores", "--all") // One that was refused would count as trouble.
	nodes := fmt.Sprintf("%d/%[1]d", len(c.pods(t, "")))
	if printed := suite.Bitflowctl(t, "status"); !strings.Contains(printed, string(c)) || !strings.Contains(printed, nodes) {
		t.Errorf("bitflowctl status printed:\n%s", printed)
	}
	c.undisturbed(t, func() {
		suite.Upgrade(t, c.own("ndbd"))
		c.mustBeManaged(t, "upgraded")
	})

	var lives string
	before := c.lives(t, "")
	suite.Uninstalled(t, func() {
		same(t, "the nodes after the uninstall", c.lives(t, ""), before)
		// With no manager, each type of node comes back by itself.
		c.whileServing(t, func() {
			for _, set := range []node.Type{node.Management, node.Data, node.SQL} {
				replace(t, c.pod(set, 0))
			}
		})
		lives = c.lives(t, "")
		suite.UnderKustomize(t, func() { c.mustBeManaged(t, "kustomize") })
		suite.UnderBundle(t, func() { c.mustBeManaged(t, "bundle") })
		suite.UnderOutsider(t, suite.Managers[0], c.own("ndbd"), func() { c.mustBeManaged(t, "outside") })
	})
	c.mustBeManaged(t, "reinstalled")
	same(t, "the nodes after the other installations", c.lives(t, ""), lives)
	c.edit(t, `{mysqld: {roles: null}}`)
}

// mustBeManaged makes an edit that restarts nothing, and that only a manager who reaches the agents can carry out.
func (c cluster) mustBeManaged(t *testing.T, role string) {
	t.Helper()
	c.edit(t, `{mysqld: {roles: [{name: %s}]}}`, role)
	c.awaitReady(t)
	awaitValue(t, c.root(t), "SELECT COUNT(*) FROM mysql.user WHERE user = '"+role+"'", "1")
}
