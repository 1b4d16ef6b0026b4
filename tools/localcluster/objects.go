package localcluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/deploy"
	"bitflow.com/bitflow/tools/localcluster/internal/node"
)

// ownNode marks the nodes of Config.Nodes, so that a later run with fewer removes the surplus
// and keeps the user's own.
const ownNode = "local.bitflow.com/created-at-start"

// An admin puts the objects in place that a cluster starts with.
type admin struct {
	client kubernetes.Interface
	crds   crdclient.CustomResourceDefinitionInterface
}

func newAdmin(config *rest.Config) (*admin, error) {
	config.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	extensions, err := crdclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &admin{client: client, crds: extensions.CustomResourceDefinitions()}, nil
}

// prepare needs only the API server, and runs before any controller can act on what it changes.
func (a *admin) prepare(ctx context.Context, nodes, switches []string) error {
	if err := a.installCRDs(ctx, switches); err != nil {
		return fmt.Errorf("install the CRDs: %w", err)
	}
	if err := a.removePods(ctx); err != nil {
		return fmt.Errorf("remove the pods of the earlier run: %w", err)
	}
	if err := a.registerNodes(ctx, nodes); err != nil {
		return fmt.Errorf("register the nodes: %w", err)
	}
	// The API server creates the namespace in the background, so this may have to wait for it.
	return eventually(ctx, "create the default settings and storage class", a.createDefaults)
}

func (a *admin) installCRDs(ctx context.Context, switches []string) error {
	var files, names []string
	for _, folder := range append([]string{"."}, switches...) {
		found, err := fs.Glob(deploy.CRDs, path.Join("crds", folder, "*.yaml"))
		if err != nil {
			return err
		}
		files = append(files, found...)
	}
	for _, file := range files {
		manifest, err := deploy.CRDs.ReadFile(file)
		if err != nil {
			return err
		}
		var crd metav1.PartialObjectMetadata
		if err := yaml.Unmarshal(manifest, &crd); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		options := metav1.PatchOptions{FieldManager: "bitflow-local", Force: new(true)}
		_, err = a.crds.Patch(ctx, crd.Name, types.ApplyPatchType, manifest, options)
		if err != nil {
			return err
		}
		names = append(names, crd.Name)
	}
	for _, name := range names {
		if err := eventually(ctx, name, func(ctx context.Context) error { return a.checkServed(ctx, name) }); err != nil {
			return err
		}
	}
	return nil
}

// checkServed also asks discovery, which lags behind Established and is what the garbage collector reads.
func (a *admin) checkServed(ctx context.Context, name string) error {
	crd, err := a.crds.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return errors.New("not established")
	}
	groups, err := restmapper.GetAPIGroupResources(a.client.Discovery())
	if err != nil {
		return err
	}
	_, err = restmapper.NewDiscoveryRESTMapper(groups).RESTMapping(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind})
	return err
}

// removePods deletes every pod: their processes ended with the earlier run, and their addresses are stale.
func (a *admin) removePods(ctx context.Context) error {
	namespaces, err := a.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, namespace := range namespaces.Items {
		if err := a.client.CoreV1().Pods(namespace.Name).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (a *admin) registerNodes(ctx context.Context, names []string) error {
	nodes := a.client.CoreV1().Nodes()
	existing, err := nodes.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, n := range existing.Items {
		if metav1.HasAnnotation(n.ObjectMeta, ownNode) && !slices.Contains(names, n.Name) {
			err := nodes.Delete(ctx, n.Name, metav1.DeleteOptions{})
			if err != nil {
				return err
			}
		}
	}
	for _, name := range names {
		meta := metav1.ObjectMeta{Name: name, Annotations: map[string]string{ownNode: "true"}}
		err := unlessExists(nodes.Create(ctx, &corev1.Node{ObjectMeta: meta}, metav1.CreateOptions{}))
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *admin) createDefaults(ctx context.Context) error {
	settings := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: ConfigMap},
		Data:       map[string]string{"scheduler": "sourceAffinity,leastContainers"},
	}
	storage := &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "local",
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner: node.Provisioner,
	}
	return errors.Join(
		unlessExists(a.client.CoreV1().ConfigMaps(Namespace).Create(ctx, settings, metav1.CreateOptions{})),
		unlessExists(a.client.StorageV1().StorageClasses().Create(ctx, storage, metav1.CreateOptions{})),
	)
}

func (a *admin) waitUntilPodsCanRun(ctx context.Context) error {
	return eventually(ctx, "wait for the default service account and the nodes", func(ctx context.Context) error {
		if _, err := a.client.CoreV1().ServiceAccounts(Namespace).Get(ctx, "default", metav1.GetOptions{}); err != nil {
			return err
		}
		nodes, err := a.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, n := range nodes.Items {
			if !node.Settled(&n) {
				return fmt.Errorf("node %s is not ready", n.Name)
			}
		}
		return nil
	})
}

func unlessExists[T any](_ T, err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// eventually repeats attempt until it succeeds or ctx ends.
func eventually(ctx context.Context, what string, attempt func(context.Context) error) error {
	for {
		err := attempt(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s (%w): %w", what, err, context.Cause(ctx))
		case <-time.After(50 * time.Millisecond):
		}
	}
}
