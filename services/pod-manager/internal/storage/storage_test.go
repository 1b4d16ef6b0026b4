package storage

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

func stepWith(edit func(*apiv1.StepSpec)) *spec.Step {
	return fixture.Step("s").Edit(func(s *apiv1.StepSpec) {
		s.Checkpoint = &apiv1.Checkpoint{ClaimName: "state", Retention: new(intstr.FromString("1h"))}
	}).Edit(edit).Read()
}

func TestJudge(t *testing.T) {
	var (
		now, never = time.Unix(1e6, 0), time.Time{}
		lately     = now.Add(-time.Minute)
		longAgo    = now.Add(-time.Hour)

		plain     = stepWith(func(*apiv1.StepSpec) {})
		suspended = stepWith(func(s *apiv1.StepSpec) { s.Suspend = true })
		invalid   = stepWith(func(s *apiv1.StepSpec) { s.Type = "?" })
		moved     = stepWith(func(s *apiv1.StepSpec) { s.Checkpoint.ClaimName = "other" })
		without   = stepWith(func(s *apiv1.StepSpec) { s.Checkpoint = nil })
		longer    = stepWith(func(s *apiv1.StepSpec) { s.Checkpoint.Retention = nil })
		mounting  = &podstate.Pod{CheckpointClaim: "state"}
	)
	for name, c := range map[string]struct {
		unassigned time.Time
		seen       sight
		want       verdict
	}{
		"an assignment keeps it":                  {never, sight{step: plain, assigned: true}, verdict{inUse, time.Hour, never}},
		"one that comes back stops the clock":     {longAgo, sight{step: plain, assigned: true}, verdict{inUse, time.Hour, never}},
		"a pod that lingers or stops keeps it":    {longAgo, sight{pod: mounting}, verdict{inUse, time.Hour, never}},
		"the end of both starts the clock":        {never, sight{step: plain}, verdict{retained, time.Hour, now}},
		"the end of the step does too":            {never, sight{}, verdict{retained, time.Hour, now}},
		"so does another claim":                   {never, sight{step: moved, assigned: true, pod: &podstate.Pod{CheckpointClaim: "other"}}, verdict{retained, time.Hour, now}},
		"so does the end of checkpoints":          {never, sight{step: without, assigned: true}, verdict{retained, time.Hour, now}},
		"it is kept for the retention":            {lately, sight{}, verdict{retained, time.Hour, lately}},
		"and no longer":                           {longAgo, sight{upstream: []*spec.Step{plain, nil}}, verdict{expired, time.Hour, longAgo}},
		"a new retention applies to what is kept": {longAgo, sight{step: longer}, verdict{retained, 24 * time.Hour, longAgo}},
		"an invalid step starts no clock":         {never, sight{step: invalid}, verdict{undecided, time.Hour, never}},
		"and lets nothing expire":                 {longAgo, sight{step: invalid}, verdict{undecided, time.Hour, longAgo}},
		"nor does a suspended one":                {longAgo, sight{step: suspended}, verdict{undecided, time.Hour, longAgo}},
		"nor an invalid one upstream":             {longAgo, sight{step: plain, upstream: []*spec.Step{invalid}}, verdict{undecided, time.Hour, longAgo}},
	} {
		r := &record{claim: "state", shared: true, retention: time.Hour, unassigned: c.unassigned}
		if got := judge(r, c.seen, now); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func folderOf(step *spec.Step) *corev1.ConfigMap {
	pod := &corev1.Pod{Spec: step.Spec.Template.Spec}
	pod.Name = "s-0123456789ab"
	return newRecord(step, &pb.Assignment{Step: "s", Pod: "s-0123456789ab"}, pod, nil).(*corev1.ConfigMap)
}

func TestARecordThatWasCopiedOrSpoiltIsNotOurs(t *testing.T) {
	step := stepWith(func(*apiv1.StepSpec) {})
	if r := readRecord(folderOf(step)); r.step != "s" || r.pod != "s-0123456789ab" || r.claim != "state" || r.retention != time.Hour {
		t.Fatalf("read back %+v", r)
	}
	for name, edit := range map[string]func(*corev1.ConfigMap){
		"another name":  func(c *corev1.ConfigMap) { c.Name = "backup" },
		"another claim": func(c *corev1.ConfigMap) { c.Data[keyClaim] = "photos" },
		"no retention":  func(c *corev1.ConfigMap) { delete(c.Annotations, names.AnnotationRetention) },
		"another program's folder": func(c *corev1.ConfigMap) {
			c.Annotations[apiv1.AnnotationPod], c.Name = "postgres", names.CheckpointRecord("postgres", "state")
		},
		"the whole claim as pod ": func(c *corev1.ConfigMap) {
			c.Annotations[apiv1.AnnotationPod], c.Name = ".", names.CheckpointRecord(".", "state")
		},
	} {
		object := folderOf(step)
		if edit(object); readRecord(object).step != "" {
			t.Errorf("a record with %s is ours", name)
		}
	}
}

func TestARemoverIsRootOnlyIfTheAnalysisMayHaveBeen(t *testing.T) {
	for name, c := range map[string]struct {
		pod       *corev1.PodSecurityContext
		container *corev1.SecurityContext
		want      int64 // -1 is the image's user
	}{
		"nothing said":         {nil, nil, 0},
		"not root":             {&corev1.PodSecurityContext{RunAsNonRoot: new(true)}, nil, -1},
		"the container's user": {&corev1.PodSecurityContext{RunAsUser: new(int64(1))}, &corev1.SecurityContext{RunAsUser: new(int64(2))}, 2},
	} {
		remover := newRemover(readRecord(folderOf(stepWith(func(s *apiv1.StepSpec) {
			s.Template.Spec.SecurityContext, s.Template.Spec.Containers[0].SecurityContext = c.pod, c.container
		}))), "image")
		got, added := int64(-1), remover.Spec.Containers[0].SecurityContext.Capabilities.Add
		if user := remover.Spec.SecurityContext.RunAsUser; user != nil {
			got = *user
		}
		if got != c.want || (added != nil) != (c.want == 0) {
			t.Errorf("%s: runs as %d with %v, want %d", name, got, added, c.want)
		}
	}
}

func TestRemoveFolderStaysInItsFolder(t *testing.T) {
	dir := t.TempDir()
	claim := filepath.Join(dir, "claim")
	for _, folder := range []string{"claim/a/deep", "claim/b", "outside/kept"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o750); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(filepath.Join(dir, "outside"), filepath.Join(claim, "a", "link")); err != nil {
		t.Fatal(err)
	}
	for name, works := range map[string]bool{"a": true, "never-made": true, "../outside": false, ".": false} {
		if err := RemoveFolder([]string{claim, name}); (err == nil) != works {
			t.Errorf("removing %q: %v", name, err)
		}
	}
	for folder, want := range map[string]bool{"claim/a": false, "claim/b": true, "outside/kept": true} {
		if _, err := os.Stat(filepath.Join(dir, folder)); (err == nil) != want {
			t.Errorf("%s: %v", folder, err)
		}
	}
}
