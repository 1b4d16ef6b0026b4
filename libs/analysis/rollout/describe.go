package rollout

import (
	"cmp"
	"fmt"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/render"
)

// Describe says where a pod stands, as a clause to follow its name. The pod is the one that was judged.
func (v Verdict) Describe(step Step, pod *podstate.Pod) string {
	switch {
	case !v.State.Desired() && step.Spec != nil && step.Spec.Spec.Suspend:
		return "is not wanted, as spec.suspend is set"
	case !v.State.Desired():
		return "is not wanted"
	case v.State == Blocked:
		return "cannot be created: " + v.Trouble.Message
	case v.State == Missing:
		return "does not exist yet"
	case v.State == Leaving:
		return "is terminating, and will be replaced"
	case v.State == Ended:
		return "has ended, and will be replaced: " + v.Trouble.Message
	}
	text := "runs on " + pod.Node
	if !pod.Ready() {
		text = fmt.Sprintf("is not ready on %s: %s", pod.Node, cmp.Or(pod.Trouble.Message, "it is starting"))
	}
	if pod.Ready() && v.Crash.Reason != "" {
		text += ", but has crashed lately: " + v.Crash.Message
	}
	switch {
	case v.State == Held && v.Trouble.Message != "":
		return text + ", and is left as it is: " + v.Trouble.Message
	case v.Cause != render.Unchanged:
		return fmt.Sprintf("%s, and will be replaced, as its %s has changed", text, v.Cause)
	default:
		return text
	}
}
