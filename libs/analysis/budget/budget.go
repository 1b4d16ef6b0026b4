package budget

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/settings"
)

// OfNode returns what analysis may take of a node, and whether it is limited at all. An
// annotation that is not a number gives an error, beside the budget that the settings give.
func OfNode(node *corev1.Node, current settings.Settings) (total Size, limited bool, err error) {
	fraction := current.Limit
	if text, ok := node.Annotations[current.LimitAnnotation]; ok {
		var own float64
		if own, err = settings.ParseLimit(text); err == nil {
			fraction = own
		}
	}
	if fraction < 0 || fraction > 1 {
		return Size{}, false, err
	}
	for r, allocatable := range SizeOf(node.Status.Allocatable) {
		// Without the nudge, 0.29 of 100 would be rounded down to 28.
		total[r] = int64(float64(allocatable) * fraction * (1 + 1e-15))
	}
	return total, true, err
}

// Slots returns into how many shares a budget is divided to hold that many containers.
func Slots(containers int, current settings.Settings) int {
	slots := max(current.Slots, 1)
	for slots < containers {
		slots = max(int(math.Round(float64(slots)*current.Growth)), slots+1)
	}
	return slots
}

// Share returns one slot's part of a budget.
func Share(total Size, slots int) Size {
	return Size{total[CPU] / int64(slots), total[Memory] / int64(slots)}
}
