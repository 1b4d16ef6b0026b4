//go:build e2e && linux

package ndb

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// The design of the operator is among the public data.
func TestTheExampleOfTheDesign(t *testing.T) {
	suite.Long(t)
	design, err := os.ReadFile("../../../shared/background/ndb-operator.md")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip(err)
	}
	example := regexp.MustCompile("(?s)```\n(spec:\n  ndbd:\n.*?)```").FindSubmatch(design)
	if example == nil {
		t.Fatalf("found no example: %v", err)
	}
	manifest := "apiVersion: mysql.oracle.com/v1alpha1\nkind: Ndb\nmetadata: {name: design}\n" + strings.ReplaceAll(string(example[1]), "reduncancy", "redundancy") //nolint:misspell // as the design spells it
	_, err = suite.TryKubectl(t.Context(), manifest, "create", "--filename=-", "--dry-run=server", "--validate=strict")
	check(t, err)

	putSecret(t, "mysql-ssl-secret", newIssuer(t, "design").issue(t, "design"))
	c := createFrom(t, manifest, "design", `{mysqld: {replicas: 2},
  ndbd: {datamemory: 100MB, config: {NoOfFragmentLogFiles: 4}, volumeClaimTemplate: {spec: {storageClassName: local}}}}`)
	c.awaitReady(t)
	c.mustBeComplete(t, 2)
	c.mustConfigure(t, "TransactionMemory", `(200M|209715200)`)
	c.mustConfigure(t, "SharedGlobalMemory", `(100M|104857600)`)
}
