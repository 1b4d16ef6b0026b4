package budget_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// list reads "cpu/memory", either of which may be left out.
func list(text string) corev1.ResourceList {
	cpu, memory, _ := strings.Cut(text, "/")
	return fixture.Resources(cpu, memory)
}

func container(name, requests, limits string) corev1.Container {
	c := corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: list(requests), Limits: list(limits)}}
	if name == "sidecar" {
		c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	}
	return c
}

type containers = []corev1.Container

func podOf(all containers) *corev1.Pod {
	pod := &corev1.Pod{}
	pod.Annotations = map[string]string{}
	for _, c := range all {
		if c.Name == "init" || c.Name == "sidecar" {
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
		} else {
			pod.Spec.Containers = append(pod.Spec.Containers, c)
		}
	}
	return pod
}

// size takes a pod from its template to the resources with which it is created.
func size(pod *corev1.Pod, share, minimum string, item corev1.LimitRangeItem) error {
	rules := budget.NewRules(settings.Default(), []*corev1.LimitRange{{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}}})
	bounds, err := rules.Bound(budget.Demand(&pod.Spec, budget.SizeOf(list(minimum))))
	var sizes []*pb.ContainerSize
	for _, b := range bounds {
		limit := b.Limit(budget.SizeOf(list(share)))
		sizes = append(sizes, &pb.ContainerSize{Name: b.Name, Limit: limit.Proto(), Request: b.Request(limit).Proto()})
	}
	budget.Apply(pod, sizes)
	return err
}

func TestSizes(t *testing.T) {
	const perContainer, perPod = corev1.LimitTypeContainer, corev1.LimitTypePod
	type item = corev1.LimitRangeItem
	plain := container("main", "", "")
	for name, c := range map[string]struct {
		containers     containers
		share, minimum string
		limitRange     item
		// want is each container's requests and limits, init containers first, or nil if no size is allowed.
		want  []string
		fixed bool
	}{
		"the limit is the share, and the requests are explicit": {containers: containers{plain}, share: "200m/256Mi", want: []string{"0/0 200m/256Mi"}},
		"the template's limit holds if lower":                   {containers: containers{container("main", "", "100m/")}, share: "200m/256Mi", want: []string{"0/0 100m/256Mi"}},
		"the template's limit gives way if higher":              {containers: containers{container("main", "", "/1Gi")}, share: "200m/256Mi", want: []string{"0/0 200m/256Mi"}},
		"the floors hold":                 {containers: containers{plain}, share: "1m/1Mi", want: []string{"0/0 50m/64Mi"}},
		"minResources holds":              {containers: containers{plain}, share: "200m/256Mi", minimum: "/1Gi", want: []string{"0/0 200m/1Gi"}},
		"a request above the share holds": {containers: containers{container("main", "300m/", "")}, share: "200m/256Mi", want: []string{"300m/0 300m/256Mi"}},
		"a pod at its requests stays Burstable": {
			containers: containers{container("main", "300m/1Gi", "")}, share: "200m/256Mi", want: []string{"300m/1Gi 301m/1Gi"},
		},
		"it stays Burstable though its CPU cannot move": {
			containers: containers{container("main", "300m/1Gi", "300m/2Gi")}, share: "200m/256Mi", want: []string{"300m/1Gi 300m/1025Mi"},
		},
		"a Guaranteed template keeps its size": {
			containers: containers{container("main", "", "10m/1Gi")}, share: "200m/256Mi", want: []string{"0/0 10m/1Gi"}, fixed: true,
		},
		"a LimitRange's minimum holds for request and limit": {
			containers: containers{plain}, share: "200m/256Mi", limitRange: item{Type: perContainer, Min: list("300m/32Mi")}, want: []string{"300m/32Mi 300m/256Mi"},
		},
		"a LimitRange's maximum is above floors and minResources": {
			containers: containers{plain}, share: "200m/256Mi", minimum: "/1Gi", limitRange: item{Type: perContainer, Max: list("20m/128Mi")}, want: []string{"0/0 20m/128Mi"},
		},
		"a ratio raises the request": {
			containers: containers{plain}, share: "200m/256Mi", limitRange: item{Type: perContainer, MaxLimitRequestRatio: list("3/4")}, want: []string{"67m/64Mi 200m/256Mi"},
		},
		"a ratio holds in the API server's floating point": {
			containers: containers{plain}, share: "2007m/256Mi", limitRange: item{Type: perContainer, MaxLimitRequestRatio: list("2.007/")}, want: []string{"1001m/0 2007m/256Mi"},
		},
		"a ratio of one makes the pod Guaranteed": {
			containers: containers{plain}, share: "200m/256Mi", limitRange: item{Type: perContainer, MaxLimitRequestRatio: list("1/1")}, want: []string{"200m/256Mi 200m/256Mi"}, fixed: true,
		},
		"a pod's bounds are divided among its containers": {
			containers: containers{plain, container("sidecar", "", "")}, share: "200m/256Mi", limitRange: item{Type: perPod, Min: list("/100Mi"), Max: list("300m/")},
			want: []string{"0/50Mi 150m/256Mi", "0/50Mi 150m/256Mi"},
		},
		"a pod's maximum holds beside a large request": {
			containers: containers{container("main", "800m/", ""), container("other", "", "")}, share: "500m/256Mi", limitRange: item{Type: perPod, Max: list("1/")},
			want: []string{"800m/0 800m/256Mi", "0/0 125m/256Mi"},
		},
		"a limit on claims is none on pods": {
			containers: containers{plain}, share: "200m/256Mi", limitRange: item{Type: corev1.LimitTypePersistentVolumeClaim, Max: list("1m/")}, want: []string{"0/0 200m/256Mi"},
		},
		"a request above the container's maximum is impossible": {
			containers: containers{container("main", "2/", "")}, limitRange: item{Type: perContainer, Max: list("1/")},
		},
		"requests above the pod's maximum are impossible": {
			containers: containers{container("main", "600m/", ""), container("other", "600m/", "")}, limitRange: item{Type: perPod, Max: list("1/")},
		},
		"a Guaranteed template below the minimum is impossible": {
			containers: containers{container("main", "", "10m/1Gi")}, limitRange: item{Type: perPod, Min: list("1/")},
		},
		"an init container gets the first container's room": {
			containers: containers{container("init", "", "100m/8Gi"), plain}, share: "200m/256Mi", want: []string{"0/0 100m/256Mi", "0/0 200m/256Mi"},
		},
		"that room holds the init container's request": {
			containers: containers{container("init", "/1Gi", ""), plain}, share: "200m/256Mi", want: []string{"0/1Gi 200m/1Gi", "0/0 200m/1Gi"},
		},
		"an init container stays within the LimitRange": {
			containers: containers{container("init", "", "10m/"), plain}, share: "200m/256Mi", limitRange: item{Type: perContainer, Min: list("80m/")},
			want: []string{"80m/0 80m/256Mi", "80m/0 200m/256Mi"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			pod := podOf(c.containers)
			if err := size(pod, c.share, c.minimum, c.limitRange); (err != nil) != (c.want == nil) {
				t.Fatalf("got the error %v, want %v", err, c.want)
			} else if err != nil {
				return
			}
			var got []string
			for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				r := c.Resources
				got = append(got, fmt.Sprintf("%s/%s %s/%s", r.Requests.Cpu(), r.Requests.Memory(), r.Limits.Cpu(), r.Limits.Memory()))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("resources (-want +got):\n%s", diff)
			}
			if fixed := budget.Recorded(pod) == nil; fixed != c.fixed {
				t.Errorf("the pod keeps its size: %t, want %t", fixed, c.fixed)
			}
		})
	}
}

func TestAGuaranteedPodCountsWithItsLargestInitContainer(t *testing.T) {
	pod := podOf(containers{container("init", "", "2/32Mi"), container("main", "", "100m/64Mi")})
	demand := budget.Demand(&pod.Spec, budget.Size{})
	if want := (budget.Size{2000, 64 * mi}); len(demand) != 1 || !demand[0].GetFixed() || budget.FromProto(demand[0].GetLimit()) != want {
		t.Errorf("got %v, want one container fixed at %s", demand, want)
	}
}

func TestApplyRecordsTheTemplateAndKeepsOtherResources(t *testing.T) {
	pod := podOf(containers{container("main", "10m/", "/1Gi")})
	pod.Spec.Containers[0].Resources.Limits["example.com/gpu"] = list("1/")[corev1.ResourceCPU]
	if err := size(pod, "200m/256Mi", "", corev1.LimitRangeItem{}); err != nil {
		t.Fatal(err)
	}
	want := map[string]budget.Own{"main": {Request: budget.Size{10, 0}, Limit: budget.Size{0, 1024 * mi}}}
	if diff := cmp.Diff(want, budget.Recorded(pod)); diff != "" {
		t.Errorf("record (-want +got):\n%s", diff)
	}
	if resources := pod.Spec.Containers[0].Resources; len(resources.Limits) != 3 || len(resources.Requests) != 2 {
		t.Errorf("got %v, want three limits and two requests", resources)
	}
}

func TestAContainerThatAResizeWouldRestartKeepsItsSize(t *testing.T) {
	pod := podOf(containers{container("main", "", "")})
	pod.Spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: corev1.ResourceMemory, RestartPolicy: corev1.RestartContainer}}
	if err := size(pod, "200m/256Mi", "", corev1.LimitRangeItem{}); err != nil || budget.Recorded(pod) != nil {
		t.Errorf("got %v and the record %v, want neither", err, budget.Recorded(pod))
	}
}
