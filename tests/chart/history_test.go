package chart

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

func TestOneSwitchGivesTheHistoryAVolumeThatIsKept(t *testing.T) {
	rendered := render(t, "bitflow", "ops", "history: {enabled: true}")
	if claim := get[corev1.PersistentVolumeClaim](t, rendered, "PersistentVolumeClaim/ops/bitflow-history"); claim.Annotations["helm.sh/resource-policy"] != "keep" {
		t.Errorf("an uninstall would delete %v", claim)
	}
	spec := get[appsv1.Deployment](t, rendered, "Deployment/ops/bitflow-history").Spec
	if *spec.Replicas != 1 || spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType || *spec.Template.Spec.SecurityContext.FSGroup != 65532 {
		t.Errorf("two pods could want the volume, or one could not write it: %v", spec)
	}
	if args := argsOf(t, rendered, "gateway"); !slices.Contains(args, "-history=bitflow-history:9090") {
		t.Errorf("the gateway has the arguments %q", args)
	}
	own := render(t, "bitflow", "ops", "history: {enabled: true, volume: {existingClaim: mine, fsGroup: 0}}")
	pod := get[appsv1.Deployment](t, own, "Deployment/ops/bitflow-history").Spec.Template.Spec
	if own["PersistentVolumeClaim/ops/bitflow-history"] != nil || pod.Volumes[0].PersistentVolumeClaim.ClaimName != "mine" || pod.SecurityContext.FSGroup != nil {
		t.Errorf("with a claim of one's own, the pod is %v", pod)
	}
}

func TestTheHistoryMayFindItsDatabaseAndNoOther(t *testing.T) {
	rendered := render(t, "bitflow", "ops", "history: {enabled: true, database: {ndb: data/main, secret: login}}")
	if args := argsOf(t, rendered, "history"); !slices.Contains(args, "-ndb=data/main") || slices.Contains(args, "-dir=/history") || rendered["PersistentVolumeClaim/ops/bitflow-history"] != nil {
		t.Errorf("the history has a volume, or the arguments %q", args)
	}
	may := func(group, resource string, names ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names, Verbs: []string{"get"}}
	}
	for namespace, want := range map[string][]rbacv1.PolicyRule{
		"data": {may("mysql.oracle.com", "ndbs", "main"), may("", "secrets")},
		"ops":  {may("", "secrets", "login")},
	} {
		if diff := cmp.Diff(want, get[rbacv1.Role](t, rendered, "Role/"+namespace+"/bitflow-history-database.ops").Rules); diff != "" {
			t.Errorf("in %s (-want +got):\n%s", namespace, diff)
		}
	}
	for database, want := range map[string]string{"{ndb: a, k8ssandraCluster: b}": "give only one of", `{url: "mysql://a:b@c/d"}`: "would see its password"} {
		if output, err := tryHelm(t, "history: {enabled: true, database: "+database+"}", "template"); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: got %v and %.300s", database, err, output)
		}
	}
}
