package chaos_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

const (
	maxSources = 12
	maxSteps   = 6
	stages     = 3
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func pickKey[V any](random *rand.Rand, from map[string]V) string {
	return pick(random, slices.Sorted(maps.Keys(from))...)
}

// edit makes one random change to the world, and then to the cluster.
func (r *run) edit() {
	random := r.edits
	switch n := random.IntN(100); {
	case n < 32:
		r.editSource(fmt.Sprint("src", random.IntN(maxSources)))
	case n < 60:
		r.editStep(random.IntN(maxSteps))
	case n < 72:
		r.editNode(pickKey(random, r.nodes))
	case n < 80:
		r.settings.percent, r.settings.slots = pick[int64](random, 10, 15, 20), pick[int64](random, 1, 2, 3)
		if random.IntN(8) == 0 {
			r.settings.env++
		}
		r.writeSettings()
	default:
		r.disturb()
	}
	r.edited++
}

func (r *run) editSource(name string) {
	random := r.edits
	s, exists := r.sources[name]
	switch n := random.IntN(10); {
	case !exists:
		s = source{url: fmt.Sprintf("tcp://%s.invalid:%d", name, 1+random.IntN(9999)), tier: pick(random, "a", "b"), node: pickKey(random, r.nodes)}
	case n < 2:
		delete(r.sources, name)
		r.remove(r.NewSource(name))
		return
	case n < 4:
		s.url = fmt.Sprintf("tcp://%s.invalid:%d", name, 1+random.IntN(9999))
	case n < 6:
		s.tier = pick(random, "a", "b")
	default:
		s.noise++
	}
	r.sources[name] = s
	object := r.NewSource(name)
	r.write(object, func() { object.Labels, object.Spec.URL = s.labels(), s.url })
}

func (r *run) editStep(number int) {
	random, name := r.edits, fmt.Sprint("step", number)
	st, exists := r.steps[name]
	invalid := false
	switch n := random.IntN(18); {
	case !exists:
		r.births++
		delete(r.suspended, name)
		st = step{stage: number % stages, all: number >= 4, image: "analysis:0", born: r.births}
		st.follow = !st.all && random.IntN(2) == 0
	case n < 1:
		delete(r.steps, name)
		r.remove(r.NewStep(name, "", "", ""))
		return
	case n < 3:
		st.image = fmt.Sprint("analysis:", random.IntN(3))
	case n < 4:
		st.follow = !st.all && !st.follow
	case n < 8:
		st.tier = pick(random, "", "", "a", "b")
	case n < 10:
		st.not = pick(random, "", "", "a", "b")
	case n < 12:
		st.grouped = st.all && !st.grouped
	case n < 13:
		st.lingers = !st.lingers
	case n < 14:
		st.suspensions++
		r.suspended[name] = true
	default:
		invalid = !r.lostOutput[name]
	}
	r.steps[name] = st
	r.writeStep(name, invalid)
}

// writeStep stores a step. An invalid one counts in the model as it was, since its pods are to be
// left alone, and is put right at the end of the round.
func (r *run) writeStep(name string, invalid bool) {
	st := r.steps[name]
	want := r.NewStep(name, fmt.Sprint(st.stage), fmt.Sprint(st.stage+1), "")
	want.Spec.Type, want.Spec.FollowSource, want.Spec.Template.Spec.Containers[0].Image = apiv1.StepType(st.kind()), st.follow, st.image
	if st.tier != "" {
		want.Spec.Ingest = append(want.Spec.Ingest, apiv1.Selector{Key: "tier", Value: st.tier})
	}
	if st.not != "" {
		want.Spec.Where = fmt.Sprintf("labels.tier != %q", st.not)
	}
	if st.grouped {
		want.Spec.GroupBy = []string{"tier"}
	}
	if st.lingers {
		want.Spec.Linger = new(intstr.FromInt32(2))
	}
	want.Spec.Suspend = r.suspended[name]
	if r.invalid[name] = invalid; invalid {
		want.Spec.Ingest = []apiv1.Selector{{Key: "stage", Value: "(", Check: apiv1.CheckRegex}}
	}
	object := &apiv1.BitflowStep{ObjectMeta: r.Meta(name)}
	r.write(object, func() { object.Spec = want.Spec })
}

func (r *run) editNode(name string) {
	n := r.nodes[name]
	// The first node always has room for everything.
	if name == r.Name+"-0" {
		n.percent = pick[int64](r.edits, 20, 30)
	} else {
		n.percent, n.cordoned = pick[int64](r.edits, 0, 0, 1, 2, 5), r.edits.IntN(4) == 0
	}
	r.nodes[name] = n
	r.writeNode(name)
}

func (r *run) writeNode(name string) {
	n, object := r.nodes[name], &corev1.Node{}
	object.Name = name
	r.write(object, func() {
		object.Spec.Unschedulable, object.Annotations = n.cordoned, nil
		if n.percent != 0 {
			object.Annotations = map[string]string{"bitflow-resource-limit": fmt.Sprint(float64(n.percent) / 100)}
		}
	})
}

func (r *run) writeSettings() {
	r.note()
	rig.Eventually(r.t, func() error {
		return r.SetSettings(map[string]string{
			"resource.limit": fmt.Sprint(float64(r.settings.percent) / 100), "resource.limit.slots": fmt.Sprint(r.settings.slots),
			"extra.env": fmt.Sprint("VERSION=", r.settings.env), "pod.spawn.period": "0.2", "scheduler": "sourceAffinity,random",
		})
	})
}

// disturb deletes one of the pods that the round began with, or its output.
func (r *run) disturb() {
	// The draws come first, so that the edits of a seed do not depend on what is running.
	which, output := r.edits.IntN(1<<30), r.edits.IntN(2) == 0
	if len(r.began) == 0 {
		return
	}
	key := slices.Sorted(maps.Keys(r.began))[which%len(r.began)]
	// An invalid step's output stays away. That changes what an all-to-one step's sources share, which the model does not know of.
	if pod, step := r.began[key], r.began[key].Annotations[apiv1.AnnotationStep]; output && !r.invalid[step] {
		r.lostOutput[step] = true
		r.remove(r.NewSource("output." + pod.Name + ".out"))
	} else {
		r.disturbed[key] = true
		r.remove(&pod)
	}
}

// write and remove retry, as the API server may be restarting.
func (r *run) write(object client.Object, change func()) {
	r.note()
	rig.Eventually(r.t, func() error {
		_, err := controllerutil.CreateOrUpdate(r.t.Context(), r.Client, object, func() error { change(); return nil })
		return err
	})
}

func (r *run) remove(object client.Object) {
	r.note()
	rig.Eventually(r.t, func() error { return client.IgnoreNotFound(r.Client.Delete(r.t.Context(), object)) })
}
