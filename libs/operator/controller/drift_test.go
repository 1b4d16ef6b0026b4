package controller

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/operator/conditions"
)

func statefulSet(t *testing.T, containers string) (*appsv1.StatefulSet, *unstructured.Unstructured) {
	t.Helper()
	set := &appsv1.StatefulSet{}
	set.OwnerReferences = []metav1.OwnerReference{{Kind: "Cache", Name: "c", UID: "ours", Controller: new(true)}}
	if err := yaml.UnmarshalStrict([]byte(containers), &set.Spec.Template.Spec.Containers); err != nil {
		t.Fatal(err)
	}
	fields, err := fieldsOf(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))
	if err != nil {
		t.Fatal(err)
	}
	return set, fields
}

func TestAnObjectIsWrittenOnlyIfItDiffers(t *testing.T) {
	const applied = `[{name: db, image: v1, resources: {limits: {cpu: 1}}}]`
	for name, test := range map[string]struct {
		stored, wanted string
		written        bool
	}{
		"nothing has changed":          {applied, applied, false},
		"a default was filled in":      {`[{name: db, image: v1, imagePullPolicy: Always, resources: {limits: {cpu: 1}}}]`, applied, false},
		"a webhook has added a proxy":  {`[{name: proxy}, {name: db, image: v1, resources: {limits: {cpu: 1}}}]`, applied, false},
		"a quantity is spelt anew":     {applied, `[{name: db, image: v1, resources: {limits: {cpu: 1000m}}}]`, false},
		"someone has edited the image": {`[{name: db, image: v2, resources: {limits: {cpu: 1}}}]`, applied, true},
		"or has removed the limit":     {`[{name: db, image: v1}]`, applied, true},
		"a limit is no longer wanted":  {applied, `[{name: db, image: v1}]`, true},
	} {
		_, last := statefulSet(t, applied)
		stored, _ := statefulSet(t, test.stored)
		stored.Annotations, stored.Status.Replicas = last.GetAnnotations(), 3
		if _, fields := statefulSet(t, test.wanted); hasFields(stored, fields) == test.written {
			t.Errorf("%s: want it written: %t", name, test.written)
		}
	}
}

func TestWhatIsInTheWay(t *testing.T) {
	ownedBy := func(owner metav1.OwnerReference) metav1.ObjectMeta {
		owner.Name, owner.Controller = "c", new(true)
		return metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{owner}}
	}
	_, fields := statefulSet(t, "[]")
	for name, test := range map[string]struct {
		stored metav1.ObjectMeta
		adopt  bool
		want   string
	}{
		"our own":                   {ownedBy(metav1.OwnerReference{Kind: "Cache", UID: "ours"}), false, ""},
		"that of a deleted owner":   {ownedBy(metav1.OwnerReference{Kind: "Cache", UID: "earlier"}), false, conditions.ReasonStarting},
		"that of another kind":      {ownedBy(metav1.OwnerReference{Kind: "Other", UID: "theirs"}), true, conditions.ReasonNameTaken},
		"a user's":                  {metav1.ObjectMeta{}, false, conditions.ReasonNameTaken},
		"a user's, to be adopted":   {metav1.ObjectMeta{}, true, ""},
		"one that is being deleted": {metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}, true, conditions.ReasonStarting},
	} {
		if got := inTheWay(&test.stored, fields, test.adopt); got.Reason != test.want {
			t.Errorf("%s: got %v, want %q", name, got, test.want)
		}
	}
}
