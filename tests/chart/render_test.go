package chart

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/deploy"
	"bitflow.com/bitflow/libs/analysis/settings"
)

const everything = `
collector: {enabled: true}
workflows: {enabled: true}
monitoring: {serviceMonitor: {enabled: true}, rules: {enabled: true}, dashboards: {enabled: true}}
`

func TestLint(t *testing.T) {
	for _, values := range []string{"", everything} {
		runHelm(t, values, "lint", "--strict")
	}
}

func TestNothingRandomOrSecretIsRendered(t *testing.T) {
	first := render(t, "bitflow", "ops", everything)
	if diff := cmp.Diff(first, render(t, "bitflow", "ops", everything)); diff != "" {
		t.Errorf("two renderings differ:\n%s", diff)
	}
	if secret := get[corev1.Secret](t, first, "Secret/ops/bitflow-tls"); secret.Data != nil || secret.StringData != nil {
		t.Errorf("the Secret has data, which an upgrade would put back: %v", secret)
	}
}

func TestTheCRDsAreThoseOfTheAPIAndAreKept(t *testing.T) {
	rendered := render(t, "bitflow", "ops", "")
	files, err := fs.Glob(deploy.CRDs, "crds/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no CRDs: %v", err)
	}
	for _, file := range files {
		content, err := deploy.CRDs.ReadFile(file)
		check(t, err)
		for key, want := range parse(t, string(content)) {
			got := rendered[key]
			if got == nil || !cmp.Equal(want.Object["spec"], got.Object["spec"]) {
				t.Fatalf("the chart's %s is not that of deploy/%s: run `make generate`", key, file)
			}
			if got.GetAnnotations()["helm.sh/resource-policy"] != "keep" {
				t.Errorf("an uninstall would delete %s", key)
			}
		}
	}
}

func TestTwoReleasesShareNoObject(t *testing.T) {
	for _, scope := range []string{"", "allNamespaces: true\n", "watchNamespace: shared\n"} {
		first := render(t, "bitflow", "one", everything+scope)
		for _, second := range []objects{
			render(t, "bitflow", "two", everything+scope+"crds: {install: false}"),
			render(t, "other", "one", everything+scope+"crds: {install: false}"),
		} {
			for key := range second {
				if first[key] != nil {
					t.Errorf("with %q, both have %s", scope, key)
				}
			}
		}
	}
}

func TestTheLongestReleaseNameGivesValidServices(t *testing.T) {
	count := 0
	for _, o := range render(t, strings.Repeat("r", 53), "ops", everything) {
		if o.GetKind() == "Service" {
			count++
			if problems := validation.IsDNS1035Label(o.GetName()); len(problems) > 0 {
				t.Errorf("Service %s: %v", o.GetName(), problems)
			}
		}
	}
	if count != len(services)+1 {
		t.Errorf("got %d Services, want %d", count, len(services)+1)
	}
}

func TestAServiceOverridesTheDefaultsAndNoOtherIsAffected(t *testing.T) {
	rendered := render(t, "bitflow", "ops", `
image: {registry: registry.example/team/, tag: v2}
defaults: {replicas: 3, args: [-v], resources: {limits: {memory: 1Gi}}}
services:
  matcher:
    replicas: 0
    drainSeconds: 0
    image: other.example/matcher@sha256:0
    args: [-q]
    resources: {requests: {cpu: 2}}
    podDisruptionBudget: {enabled: false}`)

	type summary struct {
		Replicas                    int32
		Image, LastArg, CPU, Memory string
		Drains, HasBudget           bool
	}
	for service, want := range map[string]summary{
		"matcher": {0, "other.example/matcher@sha256:0", "-q", "2", "1Gi", false, false},
		"gateway": {3, "registry.example/team/bitflow-gateway:v2", "-v", "25m", "1Gi", true, true},
	} {
		spec := get[appsv1.Deployment](t, rendered, "Deployment/ops/bitflow-"+service).Spec
		c := spec.Template.Spec.Containers[0]
		got := summary{
			*spec.Replicas, c.Image, c.Args[len(c.Args)-1], c.Resources.Requests.Cpu().String(), c.Resources.Limits.Memory().String(),
			c.Lifecycle != nil, rendered["PodDisruptionBudget/ops/bitflow-"+service] != nil,
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", service, diff)
		}
	}
}

func TestWorkflowsAreBehindTheirSwitch(t *testing.T) {
	for key, o := range render(t, "bitflow", "ops", "") {
		if name := o.GetName(); strings.HasPrefix(name, "bitflow-workflow") || strings.HasPrefix(name, "bitflow-invoker") {
			t.Errorf("%s is rendered by default", key)
		}
	}
	rendered := render(t, "bitflow", "ops", `{image: {pullSecrets: [a, b]}, workflows: {enabled: true, image: mine.example/runtime, nodeSelector: {pool: code}}}`)
	for service, want := range map[string]string{
		"gateway":          "-workflow-manager=bitflow-workflow-manager:9090",
		"workflow-manager": `-runtime-pod={"imagePullPolicy":"IfNotPresent","imagePullSecrets":[{"name":"a"},{"name":"b"}],"nodeSelector":{"pool":"code"}}`,
	} {
		if args := argsOf(t, rendered, service); !slices.Contains(args, want) {
			t.Errorf("the %s has the arguments %q, want %s", service, args, want)
		}
	}
	pod := get[appsv1.Deployment](t, rendered, "Deployment/ops/bitflow-workflow-manager").Spec.Template
	if got := pod.Annotations["bitflow.com/pod-image"]; got != "mine.example/runtime" {
		t.Errorf("workflows would run %q", got)
	}
}

func TestSettingsArriveAsWrittenAndAreUnderstood(t *testing.T) {
	rendered := render(t, "bitflow", "ops", `settings: {resource.limit: 0.25, resource.min.memory: 100000000, extra.env: "A={{ .Values }}\n#<b>: \"c\""}`)
	got := get[corev1.ConfigMap](t, rendered, "ConfigMap/ops/bitflow-config").Data
	want := map[string]string{
		"scheduler": "sourceAffinity,leastContainers", "resource.limit": "0.25", "resource.min.memory": "100000000",
		"extra.env": "A={{ .Values }}\n#<b>: \"c\"",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the ConfigMap (-want +got):\n%s", diff)
	}
	if _, problems := settings.Read(got, settings.Default()); len(problems) > 0 {
		t.Errorf("the services would refuse %v", problems)
	}
}

func TestStepsAreRefusedEveryAccountOfTheChart(t *testing.T) {
	rendered := render(t, "bitflow", "ops", everything+"discovery: {enabled: true}\nhistory: {enabled: true}\n"+turnOn(databases...))
	var accounts, refused []string
	for _, o := range rendered {
		if o.GetKind() == "ServiceAccount" {
			accounts = append(accounts, o.GetName())
		}
	}
	for _, arg := range argsOf(t, rendered, "matcher") {
		if list, ok := strings.CutPrefix(arg, "-service-accounts="); ok {
			refused = strings.Split(list, ",")
		}
	}
	slices.Sort(accounts)
	slices.Sort(refused)
	if diff := cmp.Diff(accounts, refused); diff != "" {
		t.Errorf("accounts (-made +refused):\n%s", diff)
	}
}

func TestAnExistingSecretIsNeitherMadeNorWritten(t *testing.T) {
	rendered := render(t, "bitflow", "ops", "tls: {existingSecret: mine}")
	for key := range rendered {
		if strings.HasPrefix(key, "Secret/") {
			t.Errorf("%s is rendered", key)
		}
	}
	for _, service := range services {
		if args := argsOf(t, rendered, service); !slices.Contains(args, "-tls-secret=mine") || slices.Contains(args, "-tls-issue") {
			t.Errorf("the %s has the arguments %q", service, args)
		}
	}
}

// This evaluates the selectors itself. Neither test cluster has a network that enforces them.
func TestNetworkPoliciesAdmitOnlyTheServicesToGRPC(t *testing.T) {
	rendered := render(t, "bitflow", "ops", "networkPolicy: {metricsFrom: [{podSelector: {matchLabels: {app: prometheus}}}]}")
	gateway := get[appsv1.Deployment](t, rendered, "Deployment/ops/bitflow-gateway").Spec.Template.Labels
	clients := map[string]labels.Set{
		"gateway": gateway, "prometheus": {"app": "prometheus"}, "test": rendered["Pod/ops/bitflow-test"].GetLabels(),
		"analysis": {"bitflow.com/installation": "bitflow", "app.kubernetes.io/name": "bitflow", "app.kubernetes.io/instance": "bitflow"},
	}
	everyone, scrapers := []string{"analysis", "gateway", "prometheus", "test"}, []string{"prometheus", "test"}
	for _, service := range services {
		want := map[string][]string{"grpc": {"gateway"}, "metrics": scrapers}
		if service == "gateway" {
			want = map[string][]string{"http": everyone, "https": everyone, "metrics": scrapers}
		}
		policy := get[networkingv1.NetworkPolicy](t, rendered, "NetworkPolicy/ops/bitflow-"+service).Spec
		if !selects(t, &policy.PodSelector, get[appsv1.Deployment](t, rendered, "Deployment/ops/bitflow-"+service).Spec.Template.Labels) {
			t.Errorf("the policy of the %s does not select its pods", service)
		}
		got := map[string][]string{}
		for _, rule := range policy.Ingress {
			got[rule.Ports[0].Port.String()] = slices.DeleteFunc(slices.Clone(everyone), func(client string) bool {
				admits := func(peer networkingv1.NetworkPolicyPeer) bool { return selects(t, peer.PodSelector, clients[client]) }
				return len(rule.From) > 0 && !slices.ContainsFunc(rule.From, admits)
			})
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("who may reach the %s (-want +got):\n%s", service, diff)
		}
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for values, want := range map[string]string{
		`replicas: 3`:                                       "replicas",
		`services: {podManager: {}}`:                        "podManager",
		`services: {gateway: {replicas: -1}}`:               "replicas",
		`image: {tag: 1.10}`:                                "tag",
		`image: {registry: ""}`:                             "registry",
		`workflows: {runtime: {}}`:                          "runtime",
		`collector: {port: 80}`:                             "port",
		`collector: {sourceLabels: {rack: "a\n- --other"}}`: "rack",
		`settings: {resource: {limit: 0.5}}`:                "resource",
		`defaults: {podLabels: {bitflow.com/service: x}}`:   "bitflow.com/service",
		`fullnameOverride: Upper`:                           "fullnameOverride",
		`{allNamespaces: true, watchNamespace: one}`:        "either watchNamespace or allNamespaces",
	} {
		if output, err := tryHelm(t, values, "template", "bitflow"); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: got %v, want an error about %s:\n%.500s", values, err, want, output)
		}
	}
	if output, err := tryHelm(t, "", "template", "my.release"); err == nil || !strings.Contains(output, "set fullnameOverride") {
		t.Errorf("a release with a dot: got %v:\n%.500s", err, output)
	}
}

func argsOf(t *testing.T, rendered objects, service string) []string {
	t.Helper()
	return get[appsv1.Deployment](t, rendered, "Deployment/ops/bitflow-"+service).Spec.Template.Spec.Containers[0].Args
}

func selects(t *testing.T, selector *metav1.LabelSelector, pod labels.Set) bool {
	t.Helper()
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	check(t, err)
	return parsed.Matches(pod)
}

func TestAMeshIsToldWhichPortsCarryOurOwnTLS(t *testing.T) {
	rendered := render(t, "bitflow", "ops", "")
	for service, port := range map[string]string{"matcher": "grpc", "gateway": "https"} {
		ports := get[corev1.Service](t, rendered, "Service/ops/bitflow-"+service).Spec.Ports
		if !slices.ContainsFunc(ports, func(p corev1.ServicePort) bool {
			return p.Name == port && p.AppProtocol != nil && *p.AppProtocol == "tls"
		}) {
			t.Errorf("the %s has the ports %+v", service, ports)
		}
	}
}

func TestAnInstallationCanCloseListsAndWorkflows(t *testing.T) {
	rendered := render(t, "bitflow", "ops", "{sources: {hidePasswords: true}, workflows: {enabled: true, tokenSecret: calls}}")
	args := strings.Join(slices.Concat(argsOf(t, rendered, "gateway"), argsOf(t, rendered, "workflow-manager")), " ")
	for _, want := range []string{"-hide-list-passwords", "-workflow-token-secret=calls", `"tokenSecret":"calls"`} {
		if !strings.Contains(args, want) {
			t.Errorf("%s is not in %s", want, args)
		}
	}
}
