package rig

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Claim creates a claim of the default class.
func (s *Space) Claim(name string, mode corev1.PersistentVolumeAccessMode) *corev1.PersistentVolumeClaim {
	s.t.Helper()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.Meta(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{mode},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}},
	}}
	s.Create(claim)
	return claim
}

// ClaimOn creates a claim whose volume only one node can reach.
func (s *Space) ClaimOn(name string, node *corev1.Node) {
	s.t.Helper()
	modes, size := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: s.Name + "-" + name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: modes, Capacity: size,
		PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: s.t.TempDir()}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}}},
		}}}},
	}}
	s.Create(volume)
	s.Create(&corev1.PersistentVolumeClaim{ObjectMeta: s.Meta(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}, VolumeName: volume.Name, StorageClassName: new(""),
	}})
	s.ClaimDir(name)
}

// ClaimDir waits until a claim is bound, and returns its folder on this machine.
func (s *Space) ClaimDir(name string) string {
	s.t.Helper()
	claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
	Eventually(s.t, func() error {
		if err := s.Client.Get(s.ctx, s.Key(name), claim); err != nil {
			return err
		}
		return Equal("phase of claim "+name, corev1.ClaimBound, claim.Status.Phase)
	})
	Must(s.t, s.Client.Get(s.ctx, s.Key(claim.Spec.VolumeName), volume))
	return volume.Spec.HostPath.Path
}

// NodeSelector is a template's nodeSelector for the space's nodes, as YAML. It binds the pods that
// remove checkpoints too.
func (s *Space) NodeSelector() string { return "{" + spaceLabel + ": " + s.Name + "}" }
