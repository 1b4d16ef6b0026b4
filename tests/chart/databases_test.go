package chart

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"bitflow.com/bitflow/deploy"
	"bitflow.com/bitflow/tools/catalog"
)

const noAnalysis = "analysis: {enabled: false}\n"

var databases = catalog.All.Databases().Switches()

func turnOn(switches ...string) (values string) {
	for _, name := range switches {
		values += name + ": {enabled: true}\n"
	}
	return values
}

func managersOf(database string) []string {
	return catalog.All.Databases().With(database).Names()
}

// crdsOf returns the names of a database's CRDs.
func crdsOf(t *testing.T, database string) (names []string) {
	t.Helper()
	files, err := fs.Glob(deploy.CRDs, "crds/"+database+"/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no CRDs of %s: %v", database, err)
	}
	for _, file := range files {
		content, err := deploy.CRDs.ReadFile(file)
		check(t, err)
		for _, crd := range parse(t, string(content)) {
			names = append(names, crd.GetName())
		}
	}
	return names
}

func TestEachDatabaseIsInstalledAloneOrBesideTheRest(t *testing.T) {
	const noHook = "hooks: {cleanup: false}\n"
	together := render(t, "bitflow", "ops", noHook+turnOn(databases...))
	apart := render(t, "bitflow", "ops", noHook)
	for _, database := range databases {
		alone := render(t, "bitflow", "ops", noHook+noAnalysis+turnOn(database))
		for key, object := range alone {
			if apart[key] != nil || !cmp.Equal(object, together[key]) {
				t.Errorf("%s of %s is another part's too, or differs beside those", key, database)
			}
		}
		for _, crd := range crdsOf(t, database) {
			if got := alone["CustomResourceDefinition//"+crd]; got == nil || got.GetAnnotations()["helm.sh/resource-policy"] != "keep" {
				t.Errorf("the CRD %s is missing, or an uninstall would delete it", crd)
			}
		}
		maps.Copy(apart, alone)
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(apart)), slices.Sorted(maps.Keys(together))); diff != "" {
		t.Errorf("objects (-apart +together):\n%s", diff)
	}
}

func TestADatabasesKustomizeBaseHasTheRolesOfTheChart(t *testing.T) {
	for _, database := range databases {
		content, err := os.ReadFile("../../deploy/kustomize/" + database + "/operator/objects.yaml")
		check(t, err)
		base, rendered := parse(t, string(content)), render(t, "bitflow", "bitflow-system", turnOn(database))
		for _, role := range []string{"viewer", "editor"} {
			key := "ClusterRole//bitflow-" + database + "-" + role + ".bitflow-system"
			if diff := cmp.Diff(get[rbacv1.ClusterRole](t, rendered, key).Rules, get[rbacv1.ClusterRole](t, base, key).Rules); diff != "" {
				t.Errorf("%s (-chart +base):\n%s", key, diff)
			}
		}
	}
}

func TestEachManagerIsToldItsOwnAgent(t *testing.T) {
	for _, database := range databases {
		for image, want := range map[string]string{`""`: "bitflow.local/bitflow-" + database + "-agent:v2", "mine.example/agent": "mine.example/agent"} {
			rendered := render(t, "bitflow", "ops", noAnalysis+"image: {tag: v2}\n"+database+": {enabled: true, agentImage: "+image+"}")
			for _, manager := range managersOf(database) {
				got := get[appsv1.Deployment](t, rendered, "Deployment/ops/bitflow-"+manager).Spec.Template.Annotations["bitflow.com/pod-image"]
				if args := argsOf(t, rendered, manager); got != want || !slices.Contains(args, "-agent-image=$(POD_IMAGE)") {
					t.Errorf("the %s has the image %q and the arguments %q, want %q", manager, got, args, want)
				}
			}
		}
	}
}

func TestADatabaseAloneHasOnlyItsManagersAlerts(t *testing.T) {
	for _, database := range databases {
		monitored := runHelm(t, noAnalysis+turnOn(database)+"monitoring: {rules: {enabled: true}}", "template", "--show-only=templates/monitoring/rules.yaml")
		if strings.Contains(monitored, "absent(") || !strings.Contains(monitored, "BitflowServiceDown") {
			t.Errorf("an alert misses the analysis, or none the managers of %s:\n%s", database, monitored)
		}
	}
}

func TestWhatNeedsTheAnalysisIsRefusedWithoutIt(t *testing.T) {
	for values, want := range map[string]string{"": "nothing to install", turnOn(databases[0], "workflows"): "need analysis.enabled"} {
		if output, err := tryHelm(t, noAnalysis+values, "template"); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: got %v:\n%.300s", values, err, output)
		}
	}
}
