package rig

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/tests/fixture"
)

const (
	// Sidecar names the container that InjectSidecar adds.
	Sidecar  = "istio-proxy"
	mutation = "test.bitflow.com/mutated"
)

// InjectSidecar stands in for Istio's webhook. It adds a sidecar and an init container, with Istio's default resources.
func (s *Space) InjectSidecar() {
	s.t.Helper()
	resources := corev1.ResourceRequirements{Requests: fixture.Resources("100m", "128Mi"), Limits: fixture.Resources("2", "1Gi")}
	s.Mutate(func(pod *corev1.PodSpec) {
		pod.Containers = append(pod.Containers, corev1.Container{Name: Sidecar, Image: "mesh", Resources: resources})
		pod.InitContainers = append(pod.InitContainers, corev1.Container{Name: "istio-init", Image: "mesh", Resources: resources})
	})
}

// Mutate has a webhook change each pod that is created in the space, until the test ends.
func (s *Space) Mutate(change func(*corev1.PodSpec)) {
	s.t.Helper()
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		var pod corev1.Pod
		if json.NewDecoder(request.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &pod) != nil {
			return // The API server has been killed.
		}
		change(&pod.Spec)
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, mutation, "true")
		patch, _ := json.Marshal([]map[string]any{
			{"op": "replace", "path": "/spec", "value": pod.Spec}, {"op": "add", "path": "/metadata/annotations", "value": pod.Annotations},
		})
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: patch}
		_ = json.NewEncoder(w).Encode(review)
	}))
	s.t.Cleanup(webhook.Close)
	configuration := &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: s.Name}, Webhooks: []registrationv1.MutatingWebhook{{
		Name:              "mutate.test.bitflow.com",
		ClientConfig:      registrationv1.WebhookClientConfig{URL: &webhook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.Name}},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
		SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}}
	s.Create(configuration)
	s.t.Cleanup(func() { _ = s.Client.Delete(context.Background(), configuration) })
	Eventually(s.t, func() error {
		probe := &corev1.Pod{ObjectMeta: s.Meta("probe"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "i"}}}}
		err := s.Client.Create(s.t.Context(), probe, client.DryRunAll)
		return errors.Join(err, Equal("the webhook is in force", "true", probe.Annotations[mutation]))
	})
}
