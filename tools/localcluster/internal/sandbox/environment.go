package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// variables reads the container's environment in the kubelet's order: envFrom, then env.
func (s *Sandbox) variables(ctx context.Context, spec *corev1.Container) ([]variable, error) {
	var declared []variable
	for i, source := range spec.EnvFrom {
		var data map[string]string
		var err error
		switch {
		case source.ConfigMapRef != nil:
			data, err = s.configMap(ctx, source.ConfigMapRef.Name, source.ConfigMapRef.Optional)
		case source.SecretRef != nil:
			data, err = s.secret(ctx, source.SecretRef.Name, source.SecretRef.Optional)
		}
		if err != nil {
			return nil, fmt.Errorf("envFrom[%d]: %w", i, err)
		}
		for key, value := range data {
			declared = append(declared, variable{name: source.Prefix + key, value: value})
		}
	}

	for _, env := range spec.Env {
		if env.ValueFrom == nil {
			declared = append(declared, variable{name: env.Name, value: env.Value, template: true})
			continue
		}
		value, err := s.valueFrom(ctx, spec, env.ValueFrom)
		if errors.Is(err, errOptionalKey) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("env %s: %w", env.Name, err)
		}
		declared = append(declared, variable{name: env.Name, value: value})
	}
	return declared, nil
}

func (s *Sandbox) valueFrom(ctx context.Context, spec *corev1.Container, source *corev1.EnvVarSource) (string, error) {
	switch {
	case source.FieldRef != nil:
		return podField(s.pod, source.FieldRef.FieldPath)
	case source.ResourceFieldRef != nil:
		return resourceField(spec, source.ResourceFieldRef)
	case source.ConfigMapKeyRef != nil:
		ref := source.ConfigMapKeyRef
		data, err := s.configMap(ctx, ref.Name, ref.Optional)
		if err != nil {
			return "", err
		}
		return lookUp(data, ref.Key, ref.Optional, "ConfigMap "+ref.Name)
	case source.SecretKeyRef != nil:
		ref := source.SecretKeyRef
		data, err := s.secret(ctx, ref.Name, ref.Optional)
		if err != nil {
			return "", err
		}
		return lookUp(data, ref.Key, ref.Optional, "Secret "+ref.Name)
	}
	return "", errors.New("the local cluster does not support this kind of valueFrom")
}

var errOptionalKey = errors.New("optional key is absent")

func lookUp(data map[string]string, key string, optional *bool, owner string) (string, error) {
	value, ok := data[key]
	switch {
	case ok:
		return value, nil
	case ptr.Deref(optional, false):
		return "", errOptionalKey
	}
	return "", fmt.Errorf("%s has no key %q", owner, key)
}

func podField(pod *corev1.Pod, path string) (string, error) {
	field, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	switch field {
	case "metadata.name":
		return pod.Name, nil
	case "metadata.namespace":
		return pod.Namespace, nil
	case "metadata.uid":
		return string(pod.UID), nil
	case "metadata.labels":
		return pod.Labels[key], nil
	case "metadata.annotations":
		return pod.Annotations[key], nil
	case "spec.nodeName":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP", "status.hostIPs":
		return pod.Status.HostIP, nil
	case "status.podIP", "status.podIPs":
		return pod.Status.PodIP, nil
	}
	return "", fmt.Errorf("the local cluster does not support the field %s", path)
}

func resourceField(spec *corev1.Container, ref *corev1.ResourceFieldSelector) (string, error) {
	if ref.ContainerName != "" && ref.ContainerName != spec.Name {
		return "", errors.New("the local cluster does not support a reference to another container's resources")
	}
	list, name, _ := strings.Cut(ref.Resource, ".")
	amount := spec.Resources.Requests[corev1.ResourceName(name)]
	if list == "limits" {
		var ok bool
		amount, ok = spec.Resources.Limits[corev1.ResourceName(name)]
		if !ok {
			amount = NominalCapacity()[corev1.ResourceName(name)]
		}
	}
	divisor := int64(1000)
	if !ref.Divisor.IsZero() {
		divisor = ref.Divisor.MilliValue()
	}
	return strconv.FormatInt((amount.MilliValue()+divisor-1)/divisor, 10), nil
}

// NominalCapacity is what a node claims to have, whatever the machine has. No limit is enforced,
// and this way a pipeline is placed the same on every laptop.
func NominalCapacity() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("16"),
		corev1.ResourceMemory:           resource.MustParse("64Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
		corev1.ResourcePods:             resource.MustParse("110"),
	}
}

func (s *Sandbox) configMap(ctx context.Context, name string, optional *bool) (map[string]string, error) {
	configMap, err := s.runtime.Client.ConfigMaps(s.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	data := asText(configMap.BinaryData)
	maps.Copy(data, configMap.Data)
	return data, nil
}

func (s *Sandbox) secret(ctx context.Context, name string, optional *bool) (map[string]string, error) {
	secret, err := s.runtime.Client.Secrets(s.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	return asText(secret.Data), nil
}

func unlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && ptr.Deref(optional, false) {
		return nil
	}
	return err
}

func asText(data map[string][]byte) map[string]string {
	text := make(map[string]string, len(data))
	for key, value := range data {
		text[key] = string(value)
	}
	return text
}
