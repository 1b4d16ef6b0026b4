//go:build e2e && linux

// Package ndb runs NDB clusters on a real kubelet. mysqld is real, and the other programs are those of tests/ndb/standin,
// unless NDB_IMAGE names the official image. NDB_UPGRADE_IMAGE then names a newer one. Each has its version, in full, as its tag.
package ndb

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/tests/bedtest"
	"bitflow.com/bitflow/tests/dbsuite"
	"bitflow.com/bitflow/tools/localcluster/testbed"
)

const namespace = dbsuite.Namespace

var (
	check = bedtest.Check

	official   = os.Getenv("NDB_IMAGE") != ""
	firstImage = cmp.Or(os.Getenv("NDB_IMAGE"), testbed.NDBRepository+":9.6.0")
	nextImage  = cmp.Or(os.Getenv("NDB_UPGRADE_IMAGE"), testbed.NDBRepository+":9.7.0")
	canUpgrade = !official || os.Getenv("NDB_UPGRADE_IMAGE") != ""

	suite = &dbsuite.Suite{
		Database: "ndb", Managers: []string{"bitflow-ndb-manager"}, Kinds: "ndbs,ndbbackups,ndbrestores,configmaps",
		Patience: 4 * time.Minute, Images: images(), ShortImages: []string{firstImage},
	}
)

func TestMain(m *testing.M) {
	suite.Main(func() int {
		go keepLogs()
		return m.Run()
	})
}

func images() map[string]testbed.Archive {
	source := func(image string) testbed.Archive { return testbed.NDB(versionOf(image)) }
	if official {
		source = dbsuite.Pulled
	}
	all := map[string]testbed.Archive{firstImage: source(firstImage)}
	if canUpgrade {
		all[nextImage] = source(nextImage)
	}
	return all
}

func versionOf(image string) string { return image[strings.LastIndex(image, ":")+1:] }

// running returns the part of a spec that chooses an image. One of the official repository follows from the version.
func running(image string) string {
	if strings.HasPrefix(image, testbed.NDBRepository+":") {
		return fmt.Sprintf(`{version: %q, image: null}`, versionOf(image))
	}
	return fmt.Sprintf(`{version: %q, image: %q}`, versionOf(image), image)
}

func needFaults(t *testing.T) {
	if official {
		t.Skip("needs a fault that only the stand-ins offer")
	}
}

// same reports a difference, and goes on.
func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
