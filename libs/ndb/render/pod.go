// Package render makes the objects of a cluster from its Ndb. Every default in it is part of the pods'
// fingerprint, so changing one would restart every node at the next upgrade. A golden test pins them.
package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/ndb/config"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/node"
)

const (
	repository    = "container-registry.oracle.com/mysql/community-cluster"
	annotationIDs = "bitflow.com/node-ids"
	// user is mysql, in the official image.
	user = 27
)

var ports = map[node.Type]corev1.ContainerPort{
	node.Management: {Name: "mgm", ContainerPort: node.MGMPort},
	node.Data:       {Name: "data", ContainerPort: node.DataPort},
	node.SQL:        {Name: "mysql", ContainerPort: node.SQLPort},
}

// Pod returns the template of a set's pods. Neither the agent's image nor the node ids are part of its fingerprint.
func Pod(n *api.Ndb, set names.Set, agentImage string) (corev1.PodTemplateSpec, error) {
	field := "spec." + string(set.Type)
	if set.Type == node.SQL && set.Name != names.Servers(n)[0].Name {
		field += ".groups[" + set.Group + "]"
	}
	orders, err := configOf(n, set)
	if err != nil {
		return corev1.PodTemplateSpec{}, fmt.Errorf("%s.config: %w", field, err)
	}
	template, err := pods.Merge(ownTemplate(n, set), set.PodTemplateSpec)
	if err != nil {
		return template, fmt.Errorf("%s.podTemplateSpec: %w", field, err)
	}
	template.Labels = labels.Merge(template.Labels, set.Meta().Labels)
	ids, err := json.Marshal(set.IDs())
	err = errors.Join(err, pods.SetConfig(&template, orders), pods.SetFingerprint(&template))
	template.Annotations[annotationIDs] = string(ids)
	if set.Type == node.Data {
		orders.Generation = n.Status.Config.Generation // It takes a new config.ini in the same pod.
		err = errors.Join(err, pods.SetConfig(&template, orders))
	}
	pods.AddAgent(&template.Spec, agentImage)
	return template, err
}

func configOf(n *api.Ndb, set names.Set) (orders node.Config, err error) {
	orders = node.Config{Cluster: n.Name, Type: set.Type, Domain: names.Domain(n), Managers: names.Managers(n).Hosts()}
	switch set.Type {
	case node.Management:
		orders.Generation = n.Status.Config.Generation
	case node.Data:
		orders.Layout, orders.Redundancy = config.Layout(n.Spec.Ndbd.Config), n.Spec.Ndbd.Redundancy
	case node.SQL:
		// By the UID, as a replica in another Kubernetes cluster may have the same name and namespace.
		orders.Group, orders.Binlog, orders.ServerIDBase = set.Group, n.Spec.Mysqld.Binlog, crc32.ChecksumIEEE([]byte(n.UID))>>9<<8
		orders.Settings, err = config.ServerSettings(set.Config)
	}
	return orders, err
}

func container(n *api.Ndb, name, command string) corev1.Container {
	return corev1.Container{
		Name: name, Image: cmp.Or(n.Spec.Image, repository+":"+n.Spec.Version), ImagePullPolicy: n.Spec.ImagePullPolicy,
		Command: []string{node.Agent, command}, Env: []corev1.EnvVar{{Name: "HOME", Value: agent.ScratchDir}},
		SecurityContext: pods.Confined(), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

func ownTemplate(n *api.Ndb, set names.Set) corev1.PodTemplateSpec {
	c := container(n, string(set.Type), "run")
	c.Resources = resourcesOf(n, set)
	c.Env = append(c.Env, pods.ConfigVariable(), pods.FromAnnotation(node.IDsVariable, annotationIDs),
		pods.FromField(node.PodVariable, "metadata.name"), pods.FromField(agent.AddressVariable, "status.podIP"))
	c.Ports = []corev1.ContainerPort{ports[set.Type], {Name: "agent", ContainerPort: agent.Port}, {Name: "metrics", ContainerPort: agent.MetricsPort}}
	// There is no liveness probe: a node that is slow is not mended by being killed.
	c.ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromString("metrics")}},
		PeriodSeconds: 1, TimeoutSeconds: 5, FailureThreshold: 2,
	}
	spec := corev1.PodSpec{
		Containers: []corev1.Container{c}, ImagePullSecrets: n.Spec.ImagePullSecrets, SecurityContext: pods.RunAs(user),
		NodeSelector: set.NodeSelector, Tolerations: set.Tolerations, Affinity: &corev1.Affinity{PodAntiAffinity: apart(n, set)},
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), TerminationGracePeriodSeconds: new(int64(300)),
	}
	addVolumes(&spec, n, set)
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app.kubernetes.io/name": "mysql-ndb-cluster"}}, Spec: spec}
}

func apart(n *api.Ndb, set names.Set) *corev1.PodAntiAffinity {
	rule := pods.Apart(set.Meta().Labels, false)
	if set.Type == node.Management {
		// A data node that is lost together with the arbitrator takes the other of two with it.
		rule.PreferredDuringSchedulingIgnoredDuringExecution = append(rule.PreferredDuringSchedulingIgnoredDuringExecution,
			pods.Apart(names.Data(n).Meta().Labels, false).PreferredDuringSchedulingIgnoredDuringExecution...)
	}
	return rule
}

// resourcesOf has a data node request what it takes, as it allocates all of that when it starts.
func resourcesOf(n *api.Ndb, set names.Set) corev1.ResourceRequirements {
	resources := *set.Resources.DeepCopy()
	if set.Type != node.Data || !resources.Requests.Memory().IsZero() || !resources.Limits.Memory().IsZero() {
		return resources
	}
	if resources.Requests == nil {
		resources.Requests = corev1.ResourceList{}
	}
	memory, _ := config.MemoryOf(n.Spec.Ndbd) // it fails only with a limit
	resources.Requests[corev1.ResourceMemory] = *resource.NewQuantity(memory.Total>>20<<20, resource.BinarySI)
	return resources
}

func addVolumes(spec *corev1.PodSpec, n *api.Ndb, set names.Set) {
	configMap := func(name string) corev1.VolumeSource {
		return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
	}
	pods.AddScratch(spec)
	pods.AddIdentity(spec, names.OperatorSecret(n))
	if set.Type == node.Management {
		pods.AddVolume(spec, "data", node.VolumeDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
		pods.AddVolume(spec, "config", path.Dir(node.ConfigFile), configMap(names.ConfigMap(n)))
		return
	}
	spec.Containers[0].VolumeMounts = append(spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: set.Volume(), MountPath: node.VolumeDir})
	if set.Type == node.SQL {
		pods.AddSecret(spec, "tls", agent.TLSDir, names.TLSSecret(n))
		for i, scripts := range n.Spec.Mysqld.InitScripts {
			pods.AddVolume(spec, fmt.Sprint("init-", i), fmt.Sprint(node.InitDir, "/", i), configMap(scripts.Name))
		}
	}
}
