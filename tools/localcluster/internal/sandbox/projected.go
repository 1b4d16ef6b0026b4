package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// projectionOf returns a volume of files from the API as a projected one, and nil for any other.
func projectionOf(source corev1.VolumeSource) *corev1.ProjectedVolumeSource {
	only := func(mode *int32, projection corev1.VolumeProjection) *corev1.ProjectedVolumeSource {
		return &corev1.ProjectedVolumeSource{DefaultMode: mode, Sources: []corev1.VolumeProjection{projection}}
	}
	switch {
	case source.ConfigMap != nil:
		v := source.ConfigMap
		return only(v.DefaultMode, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.LocalObjectReference, Items: v.Items, Optional: v.Optional,
		}})
	case source.Secret != nil:
		v := source.Secret
		return only(v.DefaultMode, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.SecretName}, Items: v.Items, Optional: v.Optional,
		}})
	case source.DownwardAPI != nil:
		v := source.DownwardAPI
		return only(v.DefaultMode, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.Items}})
	}
	return source.Projected
}

// project fills dir afresh. Only tokens are kept up to date while the container runs.
func (s *Sandbox) project(ctx context.Context, volume *corev1.ProjectedVolumeSource, dir string) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o750)); err != nil {
		return err
	}
	into := folder{dir, ptr.Deref(volume.DefaultMode, 0o644)}
	for _, source := range volume.Sources {
		if err := s.projectOne(ctx, source, into); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) projectOne(ctx context.Context, source corev1.VolumeProjection, into folder) error {
	switch {
	case source.ConfigMap != nil:
		v := source.ConfigMap
		data, err := s.configMap(ctx, v.Name, v.Optional)
		if err != nil {
			return err
		}
		return into.writeKeys(data, v.Items, v.Optional, "ConfigMap "+v.Name)
	case source.Secret != nil:
		v := source.Secret
		data, err := s.secret(ctx, v.Name, v.Optional)
		if err != nil {
			return err
		}
		return into.writeKeys(data, v.Items, v.Optional, "Secret "+v.Name)
	case source.DownwardAPI != nil:
		return into.writeFields(s.pod, source.DownwardAPI.Items)
	case source.ServiceAccountToken != nil:
		return s.writeToken(ctx, source.ServiceAccountToken, into)
	}
	return errors.New("the local cluster projects only configMap, secret, downwardAPI and serviceAccountToken")
}

// writeToken writes a token that is bound to the pod and, like a kubelet, renews it after 80% of its life.
func (s *Sandbox) writeToken(ctx context.Context, source *corev1.ServiceAccountTokenProjection, into folder) error {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: source.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: s.pod.Name, UID: s.pod.UID},
	}}
	if source.Audience != "" {
		request.Spec.Audiences = []string{source.Audience}
	}
	granted, err := s.runtime.Client.ServiceAccounts(s.pod.Namespace).CreateToken(ctx, s.pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("request a token: %w", err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.killing.Err(); err != nil {
		return err // the pod's folder is about to be removed
	}
	file := filepath.Join(into.dir, source.Path)
	if earlier := s.renewals[file]; earlier != nil {
		earlier.Stop()
	}
	s.renewals[file] = time.AfterFunc(time.Until(granted.Status.ExpirationTimestamp.Time)*4/5, func() {
		for s.killing.Err() == nil && s.writeToken(s.killing, source, into) != nil {
			sleep(s.killing, retryDelay)
		}
	})
	return into.write(source.Path, granted.Status.Token, nil)
}

func (s *Sandbox) stopRenewals() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, renewal := range s.renewals {
		renewal.Stop()
	}
}

// A folder is a volume being filled.
type folder struct {
	dir         string
	defaultMode int32
}

// writeKeys writes a file for each item, or for each key if there are no items.
func (f folder) writeKeys(data map[string]string, items []corev1.KeyToPath, optional *bool, owner string) error {
	if len(items) == 0 {
		for key := range data {
			items = append(items, corev1.KeyToPath{Key: key, Path: key})
		}
	}
	for _, item := range items {
		content, err := lookUp(data, item.Key, optional, owner)
		if err == nil {
			err = f.write(item.Path, content, item.Mode)
		}
		if err != nil && !errors.Is(err, errOptionalKey) {
			return err
		}
	}
	return nil
}

func (f folder) writeFields(pod *corev1.Pod, items []corev1.DownwardAPIVolumeFile) error {
	for _, item := range items {
		if item.FieldRef == nil || item.FieldRef.FieldPath == "metadata.labels" || item.FieldRef.FieldPath == "metadata.annotations" {
			return fmt.Errorf("%s: the local cluster supports only a fieldRef to a single value", item.Path)
		}
		content, err := podField(pod, item.FieldRef.FieldPath)
		if err == nil {
			err = f.write(item.Path, content, item.Mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// write replaces a file in one move, as a process may be reading it.
func (f folder) write(name, content string, mode *int32) error {
	file := filepath.Join(f.dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return err
	}
	draft := filepath.Join(f.dir, "..draft") // Kubernetes lets no item's path start with two dots
	if err := os.WriteFile(draft, []byte(content), fs.FileMode(ptr.Deref(mode, f.defaultMode))); err != nil {
		return err
	}
	return os.Rename(draft, file)
}
