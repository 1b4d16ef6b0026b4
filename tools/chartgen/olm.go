package main

import (
	"embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// listings has, for each bundle, all of the ClusterServiceVersion that the chart cannot tell.
//
//go:embed listings
var listings embed.FS

func bundleLabels(name string) map[string]string {
	return map[string]string{
		"operators.operatorframework.io.bundle.mediatype.v1":       "registry+v1",
		"operators.operatorframework.io.bundle.manifests.v1":       "manifests/",
		"operators.operatorframework.io.bundle.metadata.v1":        "metadata/",
		"operators.operatorframework.io.bundle.package.v1":         name,
		"operators.operatorframework.io.bundle.channels.v1":        "candidate",
		"operators.operatorframework.io.bundle.channel.default.v1": "candidate",
	}
}

const matcher = "bitflow-matcher"

// olmBundle moves the Deployments and their accounts' rules into a ClusterServiceVersion, and gives
// every other object a file.
func olmBundle(name string, objects []*object, crds tree) (tree, error) {
	bundle := tree{"bundle.Dockerfile": dockerfile(bundleLabels(name))}
	bundle.add("manifests", crds)
	failures := []error{bundle.addYAML("metadata/annotations.yaml", map[string]any{"annotations": bundleLabels(name)})}

	accounts := accountsByRole(objects)
	install := map[string][]any{}
	var version string
	var kept []any
	for _, o := range objects {
		account, bound := accounts[o.GetKind()+"/"+o.GetName()]
		switch kind := o.GetKind(); {
		case part(o) != "operator":
			// OLM runs neither DaemonSets nor hooks.
		case kind == "ConfigMap" || kind == "Secret":
			// OLM would put them back to this at each upgrade, so the matcher makes them.
			kept = append(kept, map[string]any{"apiGroups": []string{""}, "resources": []string{strings.ToLower(kind) + "s"}, "verbs": []string{"create"}},
				map[string]any{"apiGroups": []string{""}, "resources": []string{strings.ToLower(kind) + "s"}, "resourceNames": []string{o.GetName()}, "verbs": []string{"get", "update"}})
		case kind == "Deployment":
			version = o.GetLabels()["app.kubernetes.io/version"]
			install["deployments"] = append(install["deployments"], deployment(o))
		case bound:
			field := map[string]string{"Role": "permissions", "ClusterRole": "clusterPermissions"}[kind]
			install[field] = append(install[field], map[string]any{"serviceAccountName": account, "rules": o.Object["rules"]})
		case kind == "ServiceAccount" || kind == "ClusterRole" || strings.HasSuffix(kind, "Binding"):
			// OLM makes these itself: accounts from the permissions, and users' roles from the CRDs.
		default:
			failures = append(failures, bundle.addYAML(fmt.Sprintf("manifests/%s.%s.yaml", o.GetName(), strings.ToLower(kind)), o.Object))
		}
	}
	if len(kept) > 0 {
		install["permissions"] = append(install["permissions"], map[string]any{"serviceAccountName": matcher, "rules": kept})
	}

	csv := &object{}
	listing, err := listings.ReadFile("listings/" + name + ".yaml")
	if err := errors.Join(err, yaml.Unmarshal(listing, &csv.Object)); err != nil {
		return nil, fmt.Errorf("the listing of %s: %w", name, err)
	}
	csv.SetName(name + ".v" + version)
	spec := csv.Object["spec"].(map[string]any)
	spec["version"], spec["install"] = version, map[string]any{"strategy": "deployment", "spec": install}
	owned, err := ownedCRDs(crds)
	spec["customresourcedefinitions"], failures = map[string]any{"owned": owned}, append(failures, err)
	return bundle, errors.Join(append(failures, bundle.addYAML("manifests/"+name+".clusterserviceversion.yaml", csv.Object))...)
}

func ownedCRDs(crds tree) (owned []map[string]string, _ error) {
	for _, file := range slices.Sorted(maps.Keys(crds)) {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(crds[file], &crd); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		version, kind := crd.Spec.Versions[0], crd.Spec.Names.Kind
		owned = append(owned, map[string]string{
			"name": crd.Name, "version": version.Name, "kind": kind, "displayName": kind, "description": version.Schema.OpenAPIV3Schema.Description,
		})
	}
	return owned, nil
}

// accountsByRole maps KIND/NAME of each role that the chart binds to the account that has it.
func accountsByRole(objects []*object) map[string]string {
	accounts := map[string]string{}
	for _, o := range objects {
		if role, isBinding, _ := unstructured.NestedStringMap(o.Object, "roleRef"); isBinding {
			accounts[role["kind"]+"/"+role["name"]] = items(o.Object, "subjects")[0]["name"].(string)
		}
	}
	return accounts
}

// deployment serves the namespace that the OperatorGroup names.
func deployment(o *object) map[string]any {
	o = o.DeepCopy()
	container := items(o.Object, "spec", "template", "spec", "containers")[0]
	if o.GetName() == matcher {
		container["args"] = append(container["args"].([]any), "-olm")
	}
	for _, variable := range items(container, "env") {
		if variable["name"] == "WATCH_NAMESPACE" {
			variable["valueFrom"] = map[string]any{"fieldRef": map[string]any{"fieldPath": "metadata.annotations['olm.targetNamespaces']"}}
		}
	}
	return map[string]any{"name": o.GetName(), "label": o.GetLabels(), "spec": o.Object["spec"]}
}

// items returns the maps in a list, not copies of them.
func items(parent map[string]any, path ...string) (found []map[string]any) {
	list, _, _ := unstructured.NestedFieldNoCopy(parent, path...)
	for _, item := range list.([]any) {
		found = append(found, item.(map[string]any))
	}
	return found
}

func dockerfile(labels map[string]string) []byte {
	file := []byte(header + "FROM scratch\n")
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		file = fmt.Appendf(file, "LABEL %s=%s\n", key, labels[key])
	}
	return append(file, "COPY manifests /manifests/\nCOPY metadata /metadata/\n"...)
}
