package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The API server adds a volume with this prefix to every pod. KUBECONFIG takes its place.
const serviceAccountVolume = "kube-api-access-"

// mount provides a folder for each of the container's volume mounts.
func (s *Sandbox) mount(ctx context.Context, spec *corev1.Container, variables map[string]string) (mounts, error) {
	volumes := map[string]corev1.VolumeSource{}
	for _, volume := range s.pod.Spec.Volumes {
		volumes[volume.Name] = volume.VolumeSource
	}

	folders := mounts{}
	for _, mount := range spec.VolumeMounts {
		if strings.HasPrefix(mount.Name, serviceAccountVolume) {
			continue
		}
		folder, err := s.provide(ctx, volumes[mount.Name], s.volumeDir(mount.Name, spec.Name, volumes[mount.Name]))
		if err == nil {
			folder, err = descend(folder, mount.SubPath+expand(mount.SubPathExpr, variables))
		}
		if err != nil {
			return nil, fmt.Errorf("volume %s: %w", mount.Name, err)
		}
		folders[path.Join("/", mount.MountPath)] = folder
	}
	return folders, nil
}

// volumeDir is shared by the pod's containers only for an emptyDir. Each gets its own copy of a
// ConfigMap or Secret, so that its start does not rewrite files under a neighbour.
func (s *Sandbox) volumeDir(volume, container string, source corev1.VolumeSource) string {
	if source.EmptyDir != nil {
		return filepath.Join(s.dir, "volumes", volume)
	}
	return filepath.Join(s.dir, "files", container, volume)
}

// provide returns the volume's place on the host: dir, unless it has one of its own.
func (s *Sandbox) provide(ctx context.Context, source corev1.VolumeSource, dir string) (string, error) {
	switch {
	case source.EmptyDir != nil:
		return dir, os.MkdirAll(dir, 0o750)
	case source.HostPath != nil:
		return hostPath(source.HostPath)
	case source.PersistentVolumeClaim != nil:
		return s.claimed(ctx, source.PersistentVolumeClaim.ClaimName)
	case projectionOf(source) != nil:
		return dir, s.project(ctx, projectionOf(source), dir)
	}
	return "", errors.New("the local cluster supports only emptyDir, hostPath, configMap, secret, downwardAPI, projected and persistentVolumeClaim")
}

func (s *Sandbox) claimed(ctx context.Context, name string) (string, error) {
	claim, err := s.runtime.Client.PersistentVolumeClaims(s.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	if claim.Spec.VolumeName == "" {
		return "", fmt.Errorf("claim %s is not bound", name)
	}
	volume, err := s.runtime.Client.PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	if volume.Spec.HostPath == nil {
		return "", fmt.Errorf("claim %s is bound to %s, but the local cluster supports only hostPath volumes", name, volume.Name)
	}
	return hostPath(volume.Spec.HostPath)
}

func hostPath(source *corev1.HostPathVolumeSource) (string, error) {
	switch ptr.Deref(source.Type, corev1.HostPathUnset) {
	case corev1.HostPathUnset, corev1.HostPathFileOrCreate:
		return source.Path, nil
	case corev1.HostPathDirectoryOrCreate:
		return source.Path, os.MkdirAll(source.Path, 0o750)
	default:
		_, err := os.Stat(source.Path)
		return source.Path, err
	}
}

// descend returns subPath within folder, as a new folder if nothing is there.
func descend(folder, subPath string) (string, error) {
	if subPath == "" {
		return folder, nil
	}
	if !filepath.IsLocal(subPath) {
		return "", fmt.Errorf("the sub-path %q leaves the volume", subPath)
	}
	target := filepath.Join(folder, subPath)
	if _, err := os.Stat(target); !errors.Is(err, fs.ErrNotExist) {
		return target, err
	}
	return target, os.MkdirAll(target, 0o750)
}
