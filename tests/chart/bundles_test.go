//go:build linux

package chart

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// clusterServiceVersion is the part of one that OLM makes objects from.
type clusterServiceVersion struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		CustomResourceDefinitions struct{ Owned []struct{ Name string } }
		Install                   struct {
			Spec struct {
				Permissions, ClusterPermissions []permission
				Deployments                     []struct {
					Name string
					Spec appsv1.DeploymentSpec
				}
			}
		}
	}
}

type permission struct {
	ServiceAccountName string
	Rules              []rbacv1.PolicyRule
}

// testBundles does what OLM would for an OperatorGroup of the bundle's own namespace. `make bundle-lint` checks their form.
func (c cluster) testBundles(t *testing.T) {
	folders, err := filepath.Glob("../../deploy/olm*")
	if err != nil || len(folders) != 1+len(databases) {
		t.Fatalf("found the bundles %v: %v", folders, err)
	}
	for _, folder := range folders {
		namespace := filepath.Base(folder)
		t.Run(namespace, func(t *testing.T) {
			c.createRestricted(t, namespace)
			csv := c.applyBundle(t, folder, namespace)
			install := csv.Spec.Install.Spec
			c.grant(t, namespace, install.Permissions, install.ClusterPermissions)
			for _, listed := range install.Deployments {
				_, err := c.client.AppsV1().Deployments(namespace).Create(t.Context(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: listed.Name}, Spec: listed.Spec}, metav1.CreateOptions{})
				check(t, err)
			}
			c.awaitPods(t, namespace)

			c.kubectl(t, `{"apiVersion": "v1", "kind": "List", "items": `+csv.Metadata.Annotations["alm-examples"]+"}", "create", "--dry-run=server", "--namespace", namespace, "--filename=-")
			for _, crd := range csv.Spec.CustomResourceDefinitions.Owned {
				eventually(t, func() (err error) {
					for _, listed := range install.Deployments {
						account := "system:serviceaccount:" + namespace + ":" + listed.Spec.Template.Spec.ServiceAccountName
						_, err = c.tryKubectl(t, "", "get", crd.Name, "--namespace", namespace, "--as", account)
						if err == nil {
							break
						}
					}
					return err
				})
			}
		})
	}
}

func (c cluster) testDatabaseBases(t *testing.T) {
	c.createRestricted(t, "bitflow-system")
	for _, database := range databases {
		base := "../../deploy/kustomize/" + database
		// The release in the namespace own has the CRDs.
		c.kubectl(t, "", "apply", "--dry-run=server", "--kustomize", base)
		c.kubectl(t, "", "create", "--kustomize", base+"/operator")
	}
	c.awaitPods(t, "bitflow-system")
}

func (c cluster) createRestricted(t *testing.T, namespace string) {
	c.kubectl(t, `{apiVersion: v1, kind: Namespace, metadata: {name: `+namespace+`, labels: {pod-security.kubernetes.io/enforce: restricted}}}`, "create", "--filename=-")
}

// awaitPods shows that each Deployment's account exists, and that its pods are admitted.
func (c cluster) awaitPods(t *testing.T, namespace string) {
	eventually(t, func() error {
		deployments, err := c.client.AppsV1().Deployments(namespace).List(t.Context(), metav1.ListOptions{})
		check(t, err)
		if len(deployments.Items) == 0 {
			t.Fatal("there is no Deployment")
		}
		for _, d := range deployments.Items {
			if d.Status.Replicas == 0 {
				return fmt.Errorf("%s has no pod: %v", d.Name, d.Status.Conditions)
			}
		}
		return nil
	})
}

// applyBundle creates a bundle's plain objects, and only tries its CRDs, which a release has.
func (c cluster) applyBundle(t *testing.T, folder, namespace string) (csv clusterServiceVersion) {
	files, err := filepath.Glob(folder + "/manifests/*.yaml")
	check(t, err)
	create, try := []string{"create", "--namespace", namespace}, []string{"apply", "--dry-run=server"}
	for _, file := range files {
		content, err := os.ReadFile(file)
		check(t, err)
		switch {
		case strings.HasSuffix(file, ".clusterserviceversion.yaml"):
			check(t, yaml.Unmarshal(content, &csv))
		case strings.Contains(string(content), "\nkind: CustomResourceDefinition\n"):
			try = append(try, "--filename", file)
		default:
			create = append(create, "--filename", file)
		}
	}
	c.kubectl(t, "", try...)
	c.kubectl(t, "", create...)
	return csv
}

// grant makes the accounts, and gives them their rules.
func (c cluster) grant(t *testing.T, namespace string, here, everywhere []permission) {
	rbac, options := c.client.RbacV1(), metav1.CreateOptions{}
	for i, p := range append(here, everywhere...) {
		_, err := c.client.CoreV1().ServiceAccounts(namespace).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: p.ServiceAccountName}}, options)
		if !apierrors.IsAlreadyExists(err) {
			check(t, err)
		}
		name := metav1.ObjectMeta{Name: fmt.Sprint(namespace, "-", i)}
		_, err = rbac.ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: name, Rules: p.Rules}, options)
		check(t, err)
		role, account := rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name}, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: p.ServiceAccountName}}
		if i < len(here) {
			_, err = rbac.RoleBindings(namespace).Create(t.Context(), &rbacv1.RoleBinding{ObjectMeta: name, RoleRef: role, Subjects: account}, options)
		} else {
			_, err = rbac.ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: role, Subjects: account}, options)
		}
		check(t, err)
	}
}
