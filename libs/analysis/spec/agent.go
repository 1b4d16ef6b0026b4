package spec

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/settings"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

const (
	defaultRetention          = 24 * time.Hour
	defaultCheckpointInterval = time.Minute
	minCheckpointInterval     = time.Second

	defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"
)

// AgentPorts returns the ports on which an agent listens.
func AgentPorts() []corev1.ContainerPort {
	return []corev1.ContainerPort{
		{Name: apiv1.AgentPortName, ContainerPort: apiv1.AgentPort, Protocol: corev1.ProtocolTCP},
		{Name: apiv1.HintPortName, ContainerPort: apiv1.HintPort, Protocol: corev1.ProtocolUDP},
	}
}

// compileAgent checks spec.agent and spec.checkpoint, and that the template leaves room for what they add.
func (s *Step) compileAgent(problems *Problems) {
	template := &s.Spec.Template
	if _, ok := template.Metadata.Labels[apiv1.LabelAgent]; ok && !s.Spec.Agent {
		problems.add("spec.template.metadata.labels["+apiv1.LabelAgent+"]", "is the operator's own; set spec.agent instead")
	}
	if !s.Spec.Agent && s.Spec.Checkpoint == nil || len(template.Spec.Containers) == 0 {
		return
	}
	if name, ok := template.Metadata.Annotations[defaultContainerAnnotation]; ok {
		s.MainContainer = slices.IndexFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.Name == name })
		if s.MainContainer < 0 {
			problems.add("spec.template.metadata.annotations["+defaultContainerAnnotation+"]", "%.80q is not one of the template's containers", name)
			return
		}
	}
	if s.Spec.Agent {
		s.checkAgentPorts(problems)
		s.checkRoomFor(problems, "spec.agent", names.TokenVolume, names.TokenDir, apiv1.EnvAgentURL, apiv1.EnvPodName, apiv1.EnvTokenFile)
	}
	if s.Spec.Checkpoint != nil {
		s.compileCheckpoint(problems)
		s.checkRoomFor(problems, "spec.checkpoint", names.CheckpointVolume, names.CheckpointDir, apiv1.EnvCheckpointDir, apiv1.EnvCheckpointInterval)
	}
}

// checkAgentPorts looks at every container, as they all share the pod's address.
func (s *Step) checkAgentPorts(problems *Problems) {
	check := func(list string, containers []corev1.Container) {
		for i := range containers {
			for j, port := range containers[i].Ports {
				field := fmt.Sprintf("spec.template.spec.%s[%d].ports[%d].", list, i, j)
				for _, own := range AgentPorts() {
					if port.ContainerPort == own.ContainerPort && cmp.Or(port.Protocol, corev1.ProtocolTCP) == own.Protocol {
						problems.add(field+"containerPort", "%d/%s is the agent's port, which spec.agent adds", own.ContainerPort, own.Protocol)
					} else if port.Name == own.Name {
						problems.add(field+"name", "%q is the name of a port that spec.agent adds", own.Name)
					}
				}
			}
		}
	}
	check("initContainers", s.Spec.Template.Spec.InitContainers)
	check("containers", s.Spec.Template.Spec.Containers)
	for i, output := range s.Spec.Outputs {
		if parsed, err := url.Parse(output.URL); err == nil && parsed.Port() == strconv.Itoa(apiv1.AgentPort) && parsed.Path != "/metrics" {
			problems.add(fmt.Sprintf("spec.outputs[%d].url", i), "%d is the agent's port; serve the stream on another", apiv1.AgentPort)
		}
	}
}

// checkRoomFor reports what in the template clashes with the volume, the mount and the variables that a field adds.
func (s *Step) checkRoomFor(problems *Problems, field, volume, dir string, variables ...string) {
	pod := &s.Spec.Template.Spec
	for i := range pod.Volumes {
		if pod.Volumes[i].Name == volume {
			problems.add(fmt.Sprintf("spec.template.spec.volumes[%d].name", i), "%q is the name of the volume that %s adds", volume, field)
		}
	}
	container, prefix := &pod.Containers[s.MainContainer], fmt.Sprintf("spec.template.spec.containers[%d].", s.MainContainer)
	for i, mount := range container.VolumeMounts {
		if strings.HasPrefix(path.Join("/", mount.MountPath)+"/", dir+"/") {
			problems.add(fmt.Sprintf("%svolumeMounts[%d].mountPath", prefix, i), "%s mounts its own volume at %s", field, dir)
		}
	}
	for i, variable := range container.Env {
		if slices.Contains(variables, variable.Name) {
			problems.add(fmt.Sprintf("%senv[%d].name", prefix, i), "%s is set by %s", variable.Name, field)
		}
	}
}

func (s *Step) compileCheckpoint(problems *Problems) {
	checkpoint := s.Spec.Checkpoint
	switch template := checkpoint.ClaimTemplate; {
	case (checkpoint.ClaimName == "") == (template == nil):
		problems.add("spec.checkpoint", "give either claimName or claimTemplate")
	case template == nil:
		problems.check("spec.checkpoint.claimName", checkpoint.ClaimName, validation.IsDNS1123Subdomain)
	default:
		checkClaimTemplate(problems, template)
	}
	s.Retention = problems.duration("spec.checkpoint.retention", checkpoint.Retention, defaultRetention)
	s.CheckpointInterval = problems.duration("spec.checkpoint.interval", checkpoint.Interval, defaultCheckpointInterval)
	if s.CheckpointInterval < minCheckpointInterval {
		problems.add("spec.checkpoint.interval", "must be at least %s", minCheckpointInterval)
	}
}

func checkClaimTemplate(problems *Problems, template *apiv1.ClaimTemplate) {
	const prefix = "spec.checkpoint.claimTemplate."
	problems.checkLabels(prefix+"metadata.labels", template.Metadata.Labels)
	if template.Spec.Resources.Requests.Storage().Sign() <= 0 {
		problems.add(prefix+"spec.resources.requests[storage]", "a size is required, such as 100Mi")
	}
	if template.Spec.VolumeName != "" {
		problems.add(prefix+"spec.volumeName", "one volume cannot serve a claim for each assignment; to share one, use spec.checkpoint.claimName")
	}
	if mode := template.Spec.VolumeMode; mode != nil && *mode != corev1.PersistentVolumeFilesystem {
		problems.add(prefix+"spec.volumeMode", "checkpoints are files, so it must be Filesystem")
	}
	for i, mode := range template.Spec.AccessModes {
		if !slices.Contains([]corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce, corev1.ReadWriteOncePod, corev1.ReadWriteMany}, mode) {
			problems.add(fmt.Sprintf("%sspec.accessModes[%d]", prefix, i), "%.80q is not one of ReadWriteOnce, ReadWriteOncePod, ReadWriteMany", mode)
		}
	}
}

// duration gives the fallback for a field that is absent, or that it reports.
func (problems *Problems) duration(field string, given *intstr.IntOrString, fallback time.Duration) time.Duration {
	if given == nil {
		return fallback
	}
	duration, err := settings.ParseDuration(given.String())
	if err != nil {
		problems.add(field, "%v", err)
		return fallback
	}
	return duration
}
