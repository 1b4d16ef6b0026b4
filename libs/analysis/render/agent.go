package render

import (
	"cmp"
	"maps"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	tokenFile = "token"
	// checkpointGroup owns the checkpoint volume, unless the template has an fsGroup. Any number would
	// do, as the kubelet adds it to the groups of each container, whatever user that runs as.
	checkpointGroup = 65532
)

// mainVariables returns own, plus the variables that only the step's main container gets.
func (r *Renderer) mainVariables(own map[string]string, assignment *pb.Assignment) map[string]string {
	variables := maps.Clone(own)
	if r.step.Spec.Agent {
		variables[apiv1.EnvAgentURL] = strings.TrimSuffix(r.installation.GatewayURL, "/")
		variables[apiv1.EnvPodName] = assignment.GetPod()
		variables[apiv1.EnvTokenFile] = path.Join(names.TokenDir, tokenFile)
	}
	if r.step.Spec.Checkpoint != nil {
		variables[apiv1.EnvCheckpointDir] = names.CheckpointDir
		variables[apiv1.EnvCheckpointInterval] = r.step.CheckpointInterval.String()
	}
	return variables
}

// addAgent gives the pod the label, ports, probes and token of an agent.
func addAgent(pod *corev1.Pod, main *corev1.Container) {
	pod.Labels[apiv1.LabelAgent] = "true"
	main.Ports = append(main.Ports, spec.AgentPorts()...)

	// A restart costs what was learned since the last checkpoint, and a container at its CPU limit
	// answers late. So it has ten minutes to start, and may be silent for one.
	main.StartupProbe = cmp.Or(main.StartupProbe, liveProbe(2, 300))
	main.LivenessProbe = cmp.Or(main.LivenessProbe, liveProbe(10, 6))
	main.ReadinessProbe = cmp.Or(main.ReadinessProbe, liveProbe(10, 3))

	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: names.TokenVolume, MountPath: names.TokenDir, ReadOnly: true})
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: names.TokenVolume, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{
			ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Audience: apiv1.AgentAudience, Path: tokenFile},
		}}},
	}})
}

func liveProbe(periodSeconds, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: apiv1.AgentLivePath, Port: intstr.FromString(apiv1.AgentPortName)}},
		PeriodSeconds: periodSeconds, FailureThreshold: failures, TimeoutSeconds: 5,
	}
}

// addCheckpoint mounts the assignment's own claim, or its folder in the shared one.
func addCheckpoint(pod *corev1.Pod, main *corev1.Container, checkpoint *apiv1.Checkpoint) {
	mount := corev1.VolumeMount{Name: names.CheckpointVolume, MountPath: names.CheckpointDir}
	if checkpoint.ClaimName != "" {
		mount.SubPath = pod.Name
	}
	main.VolumeMounts = append(main.VolumeMounts, mount)
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: names.CheckpointVolume, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: cmp.Or(checkpoint.ClaimName, names.CheckpointClaim(pod.Name))},
	}})

	security := cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	pod.Spec.SecurityContext = security
	if security.FSGroup == nil {
		security.FSGroup = new(int64(checkpointGroup))
		// By default, every pod's start would walk the folders of all the others.
		security.FSGroupChangePolicy = cmp.Or(security.FSGroupChangePolicy, new(corev1.FSGroupChangeOnRootMismatch))
	}
}
