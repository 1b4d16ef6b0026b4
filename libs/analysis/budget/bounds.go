package budget

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Rules are what a namespace allows its containers. Zero parts stand for "not given".
type Rules struct {
	floor                          Size
	least, most, podLeast, podMost Size
	// ratio is the most that a limit may be, as a multiple of its request.
	ratio        [2]float64
	requestShare bool
}

// NewRules combines the floors with a namespace's LimitRanges.
func NewRules(current settings.Settings, ranges []*corev1.LimitRange) Rules {
	rules := Rules{floor: Size{current.MinCPU, current.MinMemory}, most: Size{ceiling, ceiling}, podMost: Size{ceiling, ceiling}, requestShare: current.RequestShare}
	for _, limitRange := range ranges {
		for _, item := range limitRange.Spec.Limits {
			switch item.Type {
			case corev1.LimitTypeContainer:
				rules.least, rules.most = rules.least.Max(SizeOf(item.Min)), rules.most.capped(SizeOf(item.Max))
			case corev1.LimitTypePod:
				rules.podLeast, rules.podMost = rules.podLeast.Max(SizeOf(item.Min)), rules.podMost.capped(SizeOf(item.Max))
			default:
				continue
			}
			for r, name := range Resources {
				if ratio, ok := item.MaxLimitRequestRatio[name]; ok && (rules.ratio[r] == 0 || ratio.AsApproximateFloat64() < rules.ratio[r]) {
					rules.ratio[r] = ratio.AsApproximateFloat64()
				}
			}
		}
	}
	return rules
}

// Bounds are how small and how large one container may be made.
type Bounds struct {
	Name         string
	Least, Most  Size
	request      Size
	ratio        [2]float64
	requestShare bool
}

// Limit returns the container's limit, given its share.
func (b Bounds) Limit(share Size) Size { return share.Min(b.Most).Max(b.Least) }

// Request returns the request that goes with a limit: as low as is allowed or, with that setting, all but
// a little of the limit. Both keep the pod Burstable. Kubernetes resizes no pod into or out of that class.
func (b Bounds) Request(limit Size) Size {
	request := b.request
	for r, ratio := range b.ratio {
		if ratio >= 1 {
			request[r] = max(request[r], int64(math.Ceil(float64(limit[r])/ratio)))
			// This is the API server's own arithmetic, in which some exact ratios come out too high.
			if float64(limit[r])/float64(request[r])*1000 > math.Round(ratio*1000) {
				request[r]++
			}
		}
	}
	if b.requestShare {
		little := Size{CPU: 1}
		if request[CPU] >= limit[CPU] {
			little = Size{Memory: 1 << 20}
		}
		request = request.Max(limit.Beyond(little))
	}
	return request.Min(limit)
}

// Bound works out the bounds of a pod's containers. If the LimitRange leaves one no size at all,
// the error says so, and the bounds are those that the pod asks for.
func (rules Rules) Bound(containers []*pb.Container) ([]Bounds, error) {
	count := int64(max(len(containers), 1))
	least := rules.least.Max(Size{(rules.podLeast[CPU] + count - 1) / count, (rules.podLeast[Memory] + count - 1) / count})
	even := rules.most.Min(Share(rules.podMost, int(count)))

	var err error
	var sum Size
	all := make([]Bounds, len(containers))
	for i, container := range containers {
		request, limit := FromProto(container.GetRequest()), FromProto(container.GetLimit())
		b := Bounds{Name: container.GetName(), Least: limit, Most: limit, request: request}
		if !container.GetFixed() {
			b.request, b.ratio, b.requestShare = request.Max(least), rules.ratio, rules.requestShare
			b.Least = rules.floor.Max(FromProto(container.GetMinimum())).Min(even).Max(b.request)
			b.Most = rules.most.capped(limit).Max(b.Least)
		}
		if !b.Least.Within(rules.most) || !rules.least.Within(b.Most) {
			err = fmt.Errorf("container %q needs %s, which the namespace's LimitRange does not allow", b.Name, b.Least)
		}
		all[i], sum = b, sum.Plus(b.Least)
	}
	if err == nil && (!sum.Within(rules.podMost) || !rules.podLeast.Within(sum)) {
		err = fmt.Errorf("the pod needs %s, which the namespace's LimitRange does not allow", sum)
	}
	// Each container may grow by an equal part of what the pod's maximum leaves.
	spare := Share(rules.podMost.Beyond(sum), int(count))
	for i := range all {
		all[i].Most = all[i].Most.Min(all[i].Least.Plus(spare))
	}
	keepBurstable(all)
	return all, err
}

// keepBurstable raises one limit a little if the pod, at its least, would have its limits for
// requests, and so turn Guaranteed.
func keepBurstable(all []Bounds) {
	if slices.ContainsFunc(all, func(b Bounds) bool { return b.request != b.Least }) {
		return
	}
	for r, little := range (Size{1, 1 << 20}) {
		for i := range all {
			if b := &all[i]; b.Least[r] < b.Most[r] {
				b.Least[r] = min(b.Least[r]+little, b.Most[r])
				return
			}
		}
	}
}
