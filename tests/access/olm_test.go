package access_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
	"bitflow.com/bitflow/tools/testbin"
)

// OLM does not run here. At an upgrade it overwrites what the new bundle holds, and has what only the old one held
// deleted along with the ClusterServiceVersion that owns it.
func TestSettingsAndCertificateSurviveAnUpgradeByOLM(t *testing.T) {
	files, err := os.ReadDir(filepath.Join(testbin.Root(), "deploy", "olm", "manifests"))
	rig.Must(t, err)
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".configmap.yaml") || strings.HasSuffix(file.Name(), ".secret.yaml") {
			t.Errorf("the bundle holds %s", file.Name())
		}
	}

	s := cluster.Space(t).In(localcluster.Namespace)
	rig.Must(t, s.SetSettings(map[string]string{"extra.env": "KEPT=yes"}))
	settings, before := &corev1.ConfigMap{ObjectMeta: s.Meta(localcluster.ConfigMap)}, secret(t, s)
	const owned = `metadata: {ownerReferences: [{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, name: bitflow.v0, uid: old}]}`
	s.Patch(settings, owned)
	s.Patch(before.DeepCopy(), owned)
	cluster.Kill(t, cluster.Processes(rig.Matcher)...)

	after := secret(t, s)
	rig.Must(t, s.Client.Get(t.Context(), s.Key(localcluster.ConfigMap), settings))
	rig.Must(t, errors.Join(
		rig.Equal("owners", 0, len(settings.OwnerReferences)+len(after.OwnerReferences)),
		rig.Equal("settings", map[string]string{"extra.env": "KEPT=yes"}, settings.Data), rig.Equal("keys", before.Data, after.Data),
	), s.SetSettings(nil))
}
