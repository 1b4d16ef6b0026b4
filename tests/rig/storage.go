package rig

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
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
