package chart

import (
	"os"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/settings"
)

func TestTheLargePresetReachesEveryService(t *testing.T) {
	preset, err := os.ReadFile(chart + "/presets/large.yaml")
	check(t, err)
	plain, large := render(t, "bitflow", "ops", ""), render(t, "bitflow", "ops", string(preset))

	for _, service := range services {
		containerOf := func(rendered objects) corev1.Container {
			return get[appsv1.Deployment](t, rendered, "Deployment/ops/bitflow-"+service).Spec.Template.Spec.Containers[0]
		}
		container, usual := containerOf(large), containerOf(plain).Resources.Requests
		if memory := container.Resources.Requests.Memory(); memory.Cmp(*usual.Memory()) <= 0 || memory.Cmp(*container.Resources.Limits.Memory()) > 0 {
			t.Errorf("the %s has %v", service, container.Resources)
		}
		hasWorkers := slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == "CONCURRENT_RECONCILE" })
		if hasWorkers != (service == "pod-manager" || service == "pipeline-manager") {
			t.Errorf("the %s has the variables %v", service, container.Env)
		}
	}

	read, problems := settings.Read(get[corev1.ConfigMap](t, large, "ConfigMap/ops/bitflow-config").Data, settings.Default())
	if len(problems) > 0 || read.Slots <= settings.Default().Slots || !slices.Contains(read.Strategies, settings.LeastContainers) {
		t.Errorf("got the settings %+v, with the problems %v", read, problems)
	}
}
