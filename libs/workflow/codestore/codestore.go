// Package codestore keeps the code of functions in the cluster: each text once per namespace, in an
// immutable ConfigMap that is named by its SHA-256.
//
// Storing races with the collection of code that nothing refers to. Both sides are here, as each
// is safe only because of what the other does.
package codestore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// MaxBytes is the size of the largest code.
	MaxBytes = 512 << 10
	// Label marks a ConfigMap as code, and so as one to delete when nothing refers to it.
	Label = "bitflow.com/code"
	// Key is the ConfigMap's one entry.
	Key = "code"

	namePrefix = "bitflow-code-"
	// annotationStored gets a new value whenever the code is stored again.
	annotationStored = "bitflow.com/stored"
)

// ErrNotStored says that a namespace has no code of some digest.
var ErrNotStored = errors.New("the code is not stored")

// Digest returns the SHA-256 of code, in hexadecimal.
func Digest(code []byte) string {
	sum := sha256.Sum256(code)
	return hex.EncodeToString(sum[:])
}

// Name returns the name of the ConfigMap for a digest.
func Name(digest string) string { return namePrefix + digest }

// DigestOf is the inverse of Name.
func DigestOf(name string) (digest string, ok bool) { return strings.CutPrefix(name, namePrefix) }

// Check refuses what cannot be stored.
func Check(code []byte) error {
	switch {
	case len(code) == 0:
		return errors.New("the code is empty")
	case len(code) > MaxBytes:
		return fmt.Errorf("the code is too large: it has %d bytes, and the limit is %d (%d KiB)", len(code), MaxBytes, MaxBytes>>10)
	case !utf8.Valid(code):
		return errors.New("the code is not UTF-8 text: give its source, not an archive or a program")
	}
	return nil
}

// Read returns the code in a ConfigMap, or says why that is not the code which its name promises.
func Read(object *corev1.ConfigMap) ([]byte, error) {
	code := []byte(object.Data[Key])
	switch {
	case object.Labels[Label] == "":
		return nil, fmt.Errorf("ConfigMap %s lacks the label %s", object.Name, Label)
	case object.Immutable == nil || !*object.Immutable:
		return nil, fmt.Errorf("ConfigMap %s is not immutable", object.Name)
	case Name(Digest(code)) != object.Name:
		return nil, fmt.Errorf("ConfigMap %s: data.%s has another SHA-256 than the name says", object.Name, Key)
	}
	if err := Check(code); err != nil {
		return nil, fmt.Errorf("ConfigMap %s: %w", object.Name, err)
	}
	return code, nil
}

// Get returns stored code, or an error that is ErrNotStored.
func Get(ctx context.Context, c client.Reader, namespace, digest string) ([]byte, error) {
	object := &corev1.ConfigMap{}
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: Name(digest)}, object)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w: namespace %s has no ConfigMap %s", ErrNotStored, namespace, Name(digest))
	} else if err != nil {
		return nil, fmt.Errorf("read the code: %w", err)
	}
	return Read(object)
}

// Store stores code, and calls refer to write the Function that refers to it. It needs the rights
// to create and patch ConfigMaps.
func Store(ctx context.Context, c client.Writer, namespace string, code []byte, refer func(digest string) error) error {
	if err := Check(code); err != nil {
		return err
	}
	if err := put(ctx, c, namespace, code); err != nil {
		return err
	}
	if err := refer(Digest(code)); err != nil {
		return err
	}
	// A collector may have looked just before the Function was written. If it has deleted the code,
	// this brings it back. If it is about to, this changes the version on which that depends.
	return put(ctx, c, namespace, code)
}

// put creates the ConfigMap, or gives it a new resourceVersion.
func put(ctx context.Context, c client.Writer, namespace string, code []byte) error {
	for {
		object := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Name(Digest(code)), Labels: map[string]string{Label: "true"}},
			Immutable:  new(true),
			Data:       map[string]string{Key: string(code)},
		}
		err := c.Create(ctx, object)
		if apierrors.IsAlreadyExists(err) {
			touch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, annotationStored, rand.String(12))
			found := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: object.Name}}
			err = c.Patch(ctx, found, client.RawPatch(types.MergePatchType, touch))
			if apierrors.IsNotFound(err) {
				continue // it has just been collected
			} else if err == nil {
				if _, err := Read(found); err != nil {
					return fmt.Errorf("store the code: %w; delete it, and try again", err)
				}
			}
		}
		if err != nil {
			return fmt.Errorf("store the code: %w", err)
		}
		return nil
	}
}

// Collect deletes the code that was seen in this version, unless it has been stored again since, or
// referred finds a Function that refers to it. That has to read without a cache.
func Collect(ctx context.Context, c client.Writer, seen metav1.Object, referred func() (bool, error)) error {
	if inUse, err := referred(); inUse || err != nil {
		return err
	}
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: seen.GetNamespace(), Name: seen.GetName()}}
	err := c.Delete(ctx, object, client.Preconditions{UID: new(seen.GetUID()), ResourceVersion: new(seen.GetResourceVersion())})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete ConfigMap %s: %w", object.Name, err)
	}
	return nil
}
