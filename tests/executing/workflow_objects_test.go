package executing_test

import (
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/workflow/codestore"
	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/tests/rig"
)

const workflowManager = "bitflow-workflow-manager"

func editedWorkflow(s tenant) {
	s.store("create", "f", returning("first"))
	runtime := &serverless.WorkflowRuntime{ObjectMeta: s.Meta("w"), Spec: serverless.WorkflowRuntimeSpec{Replicas: new(int32(1))}}
	s.Create(runtime)
	s.Patch(runtime, `spec: {resources: {limits: {memory: 1Gi}}}`)
	declared := s.declare("w", "f")
	s.waitFor("w", "Serving", "1 of 1")
	deployment := &appsv1.Deployment{ObjectMeta: s.Meta("w")}
	pod := s.runtimePods("w")[0]
	untouched := func() error {
		pods := s.runtimePods("w")
		return errors.Join(rig.Equal("whether the one pod is the same", true, len(pods) == 1 && pods[0].UID == pod.UID), s.answers("w", "{}", `{"$":"first"}`))
	}

	s.Patch(declared, `spec: {spec: [{name: only, function: absent, role: orphan}]}`)
	s.waitFor("w", "FunctionMissing", `"absent"`)
	s.Patch(declared, `spec: {spec: [{name: only, function: f, role: start, outputs: [nowhere]}]}`)
	s.waitFor("w", "Invalid", "spec.spec[0].outputs[0]")
	s.WaitEvent("Invalid", "nowhere")
	rig.Must(s.t, s.Client.Get(s.t.Context(), s.Key("w"), deployment), rig.Equal("the Deployment's revision", "1", deployment.Annotations["deployment.kubernetes.io/revision"]), untouched())

	// The last good flows follow their function, whose old code is about to be deleted.
	s.store("update", "f", returning("second"))
	rig.Eventually(s.t, func() error { return s.answers("w", "{}", `{"$":"second"}`) })

	s.Patch(declared, `spec: {spec: [{name: only, function: f, role: orphan}]}`)
	s.Patch(deployment, `spec: {replicas: 0}`)
	rig.Eventually(s.t, func() error {
		return errors.Join(s.Client.Get(s.t.Context(), s.Key("w"), deployment), rig.Equal("replicas, which are the runtime's to say", 1, *deployment.Spec.Replicas))
	})
	rig.Must(s.t, rig.Equal("the memory limit", "1Gi", deployment.Spec.Template.Spec.Containers[0].Resources.Limits.Memory().String()))

	s.Patch(runtime, `spec: {resources: {requests: {memory: 2Gi}}}`)
	s.waitFor("w", "Refused", "must be less than or equal to memory limit")
	s.Patch(deployment, `spec: {template: {metadata: {annotations: {theirs: stays}}}}`)
	s.Patch(runtime, `spec: {resources: null}`)
	rig.Eventually(s.t, func() error {
		template := &deployment.Spec.Template
		*deployment = appsv1.Deployment{ObjectMeta: s.Meta("w")}
		return errors.Join(s.Client.Get(s.t.Context(), s.Key("w"), deployment),
			rig.Equal("limits that are no longer wanted", 0, len(template.Spec.Containers[0].Resources.Limits)),
			rig.Equal("the annotation of someone else", "stays", template.Annotations["theirs"]))
	})
	s.kubectl("scale", "workflowruntime/w", "--replicas=0")
	s.waitFor("w", "ScaledToZero", "")
}

func takenNames(s tenant) {
	name := "1." + strings.Repeat("long", 60)
	theirs := &corev1.Service{ObjectMeta: s.Meta(names.Workflow(name)), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	s.Create(theirs)
	version := theirs.ResourceVersion
	s.store("create", "f", returning("ok"))
	s.declare(name, "f")
	s.waitFor(name, "NameTaken", "Service "+theirs.Name)
	rig.Must(s.t, s.Client.Get(s.t.Context(), s.Key(theirs.Name), theirs), rig.Equal("the version of their Service", version, theirs.ResourceVersion))

	s.Delete(theirs)
	s.waitFor(name, "Serving", "")
	ours := &corev1.Service{}
	rig.Must(s.t, s.answers(name, "{}", `{"$":"ok"}`), s.Client.Get(s.t.Context(), s.Key(theirs.Name), ours),
		rig.Equal("what the Service selects", map[string]string{names.LabelWorkflow: s.runtimePods(name)[0].Labels[names.LabelWorkflow]}, ours.Spec.Selector))
}

// leaveToRival simulates another installation, by its Lease.
func (s tenant) leaveToRival() *coordinationv1.Lease {
	lease := &coordinationv1.Lease{ObjectMeta: s.Meta(naming.InstallationLease), Spec: coordinationv1.LeaseSpec{HolderIdentity: new("other/bitflow")}}
	s.Create(lease)
	rig.Eventually(s.t, func() error {
		_, err := s.invoke("w", "{}")
		return rig.Equal(fmt.Sprint("whether this names the rival: ", err), true, strings.Contains(fmt.Sprint(err), "other/bitflow"))
	})
	return lease
}

func rivalInstallation(s tenant) {
	lease := s.leaveToRival()
	s.store("create", "f", returning("ok"))
	s.declare("w", "absent")
	rig.Consistently(s.t, 3*time.Second, func() error { return rig.Equal("writes", nil, s.Writes(s.Began, ".*", "")) })

	s.Delete(lease)
	s.waitFor("w", "FunctionMissing", "")
	rig.Must(s.t, s.Client.Get(s.t.Context(), s.Key(lease.Name), lease), rig.Equal("the Lease's holder", "default/bitflow", *lease.Spec.HolderIdentity))
}

// The test takes the collector's part, in a namespace that the real one keeps out of.
func racingCollector(s tenant) {
	s.leaveToRival()
	ctx, code := s.t.Context(), returning("kept")
	store := func(refer func() error) error {
		return codestore.Store(ctx, s.Client, s.Name, []byte(code), func(string) error { return refer() })
	}
	// collect finds no function, and deletes only after what happens meanwhile.
	collect := func(meanwhile func() error) error {
		seen := &corev1.ConfigMap{}
		rig.Must(s.t, s.Client.Get(ctx, s.Key(codestore.Name(codestore.Digest([]byte(code)))), seen))
		return codestore.Collect(ctx, s.Client, seen, func() (bool, error) { return false, meanwhile() })
	}
	nothing := func() error { return nil }

	rig.Must(s.t,
		store(func() error { return errors.Join(collect(nothing), s.stores(code, false)) }), s.stores(code, true),
		collect(func() error { return store(nothing) }), s.stores(code, true),
		collect(nothing), s.stores(code, false))

	code = strings.Repeat("#", codestore.MaxBytes+1)
	if err := store(nothing); err == nil || !strings.Contains(err.Error(), "512 KiB") {
		s.t.Errorf("oversized code: got %v, want the limit", err)
	}
	code = code[1:]
	rig.Must(s.t, store(nothing), s.stores(code, true))
}

func foreignBulk(s tenant) {
	const count, size = 40, 200 << 10
	before := rig.LiveHeap(s.MetricsAddress(workflowManager))
	bulk := strings.Repeat("x", size)
	var objects []client.Object
	for i := range count {
		pod := &corev1.Pod{ObjectMeta: s.Meta(fmt.Sprint("theirs-", i)), Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "main", Image: "any"}}, SchedulerName: "none",
		}}
		pod.Annotations = map[string]string{"bulk": bulk}
		objects = append(objects, pod, &corev1.ConfigMap{ObjectMeta: s.Meta(pod.Name), Data: map[string]string{"bulk": bulk}})
	}
	s.Create(objects...)
	// Once the manager has seen this code, its watch has been past the others.
	s.store("create", "f", returning("last"))
	s.kubectl("wait", "function/f", "--for=condition=Ready", "--timeout="+rig.Patience.String())
	grown := rig.LiveHeap(s.MetricsAddress(workflowManager)) - before
	if s.t.Logf("the heap grew by %.0f KiB", grown/1024); before <= 0 || grown > count*size/2 {
		s.t.Errorf("it had %.0f bytes, and either kind of object has %d", before, count*size)
	}
}
