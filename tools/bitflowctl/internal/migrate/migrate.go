package migrate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/analysis/lineage"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
)

// migration edits objects, and keeps the account of it.
type migration struct {
	changes, todos []string
	// clusters are the databases that are made, and release is what the flag of that name says.
	clusters []fields
	release  string

	// What holds for many objects is said once, at the end.
	outputs, pods, listReaders, renamedIn []string
	listSchemeSet                         bool
}

// object is the one being migrated.
type object struct {
	*migration
	name string
	root manifest.Node
	// explained is the scalars whose old names need no further word.
	explained map[manifest.Node]bool
	// said is the notes made so far. Aliases lead to the same place more than once.
	said map[string]bool
}

func (o *object) note(list *[]string, at manifest.Node, format string, args ...any) {
	line := fmt.Sprintf("%s: %s: %s", at.Place(), o.name, fmt.Sprintf(format, args...))
	if !o.said[line] {
		o.said[line] = true
		*list = append(*list, line)
	}
}

func (o *object) changed(at manifest.Node, format string, args ...any) {
	o.note(&o.changes, at, format, args...)
}

func (o *object) todo(at manifest.Node, format string, args ...any) {
	o.explained[at] = true
	o.note(&o.todos, at, format, args...)
}

func (o *object) rename(scalar manifest.Node, at int, from, to string) {
	scalar.Replace(at, from, to)
	o.changed(scalar, "%s is now %s", from, to)
}

// renameKeys renames a map's keys, except where that would give it one twice.
func (o *object) renameKeys(mapping manifest.Node, names map[string]string) (found bool) {
	for key := range mapping.Entries() {
		switch to := names[key.Text()]; {
		case to == "":
			continue
		case mapping.Get(to).Exists():
			o.todo(key, "%s is another name for %s, which is set too: remove one", key.Text(), to)
		default:
			o.rename(key, 0, key.Text(), to)
		}
		found = true
	}
	return found
}

// podSelectors is the kinds that select pods which they did not make.
var podSelectors = []string{"Service", "NetworkPolicy", "PodDisruptionBudget", "PodMonitor"}

func (m *migration) add(read *manifest.Object) error {
	if m.convertCassandra(read) || m.convertNDB(read) {
		return nil
	}
	root, err := read.Node()
	if err != nil {
		return fmt.Errorf("%s: %w", read.Place(""), err)
	}
	kind, has := read.GetKind(), func(label string) bool { return root.Get("metadata", "labels", label).Exists() }
	o := &object{m, kind + "/" + read.GetName(), root, map[manifest.Node]bool{}, map[string]bool{}}
	if kind == oldSourceKind && strings.HasPrefix(read.GetAPIVersion(), apiv1.GroupVersion.Group+"/") {
		o.rename(root.Get("kind"), 0, kind, apiv1.SourceKind)
		kind = apiv1.SourceKind
	}
	switch generated := has(apiv1.LabelStep) || has("bitflow-step-name"); {
	case lineage.Managed(read):
		return nil
	case kind == apiv1.SourceKind && generated && has(apiv1.LabelPod):
		m.outputs = append(m.outputs, root.Place()+": "+o.name)
		return nil
	case kind == "Pod" && generated:
		m.pods = append(m.pods, root.Place()+": "+o.name)
		return nil
	case kind == apiv1.StepKind:
		o.migrateStep()
	case kind == "ConfigMap":
		o.migrateSettings()
	case slices.Contains(podSelectors, kind):
		o.migrateSelectors(root.Get("spec"))
	case kind == "CustomResourceDefinition":
		o.checkDefinition()
	default:
		o.checkWorkload()
	}
	o.checkLeftovers()
	return nil
}

// walk visits every entry of every map in and below a node, and enters those for which visit is true.
func walk(node manifest.Node, visit func(key, value manifest.Node) bool) {
	for _, item := range node.Items() {
		walk(item, visit)
	}
	for key, value := range node.Entries() {
		if visit(key, value) {
			walk(value, visit)
		}
	}
}

// scalars returns a value, and if it is a list its items.
func scalars(value manifest.Node) []manifest.Node { return append(value.Items(), value) }

// migrateSelectors renames the labels by which anything below a node picks or reads analysis pods.
func (o *object) migrateSelectors(node manifest.Node) {
	walk(node, func(key, value manifest.Node) bool {
		var naming []manifest.Node
		switch key.Text() {
		case "selector", "matchLabels":
			o.renameKeys(value, labels)
		case "matchExpressions":
			for _, expression := range value.Items() {
				naming = append(naming, expression.Get("key"))
			}
		case "fieldPath", "matchLabelKeys", "mismatchLabelKeys", "podTargetLabels":
			naming = scalars(value)
		}
		for _, scalar := range naming {
			o.renameLabels(scalar)
		}
		return key.Text() != "nodeAffinity" && key.Text() != "namespaceSelector"
	})
}

func (o *object) renameLabels(scalar manifest.Node) {
	for _, m := range mentions(scalar.Text(), labelWord, labels) {
		o.rename(scalar, len(m.before), m.name, labels[m.name])
	}
}

func (o *object) checkDefinition() {
	if o.root.Get("spec", "group").Text() == apiv1.GroupVersion.Group && strings.HasSuffix(o.root.Get("apiVersion").Text(), "/v1beta1") {
		o.todo(o.root, "this is the original's definition: leave it out, as the chart brings its own. Deleting it from a cluster deletes all objects of its kind")
	}
}

var operatorImage = regexp.MustCompile(`(^|/)bitflow-(controller|operator)($|[:@])`)

func (o *object) checkWorkload() {
	walk(o.root.Get("spec"), func(key, value manifest.Node) bool {
		if key.Text() == "image" && operatorImage.MatchString(value.Text()) {
			o.todo(value, "this runs the original operator: leave it out, and stop it before you install the chart, or both would run every step")
		}
		return true
	})
}

// checkLeftovers reports the old names that stand where their meaning is not certain.
func (o *object) checkLeftovers() {
	walk(o.root, func(key, value manifest.Node) bool {
		// These are the cluster's records of what was applied, which the next apply replaces.
		if slices.Contains([]string{"status", "managedFields", "kubectl.kubernetes.io/last-applied-configuration"}, key.Text()) {
			return false
		}
		for _, scalar := range append(scalars(value), key) {
			if o.explained[scalar] {
				continue
			}
			for _, m := range mentions(scalar.Edited(), variableWord, variables) {
				o.todo(scalar, "%s is left as it is: if the operator's variable is meant, that is now %s", m.name, variables[m.name])
			}
			for _, m := range mentions(scalar.Edited(), labelWord, labels) {
				o.todo(scalar, "%s is left as it is: if the operator's label is meant, that is now %s", m.name, labels[m.name])
			}
		}
		return true
	})
}

// finish adds what is said once for all objects.
func (m *migration) finish() {
	if m.listSchemeSet {
		m.listReaders = nil
	}
	for _, group := range []struct {
		objects []string
		advice  string
	}{
		{m.outputs, "the original operator made this output. Leave it out and delete it from the cluster, or steps would take it for one more source"},
		{m.pods, "the original operator made this pod. Leave it out and delete it from the cluster, as it is not adopted"},
		{m.renamedIn, "an image that reads the old variables itself needs them in the template's env, as in {name: BITFLOW_STEP_NAME, value: \"{BITFLOW_ANALYSIS_STEP}\"}"},
		{m.listReaders, "the pod gets an http:// URL that lists its sources. An image that needs dynamic://, as the original's do, needs the setting source.list.scheme: dynamic"},
	} {
		if others := len(group.objects) - 1; others == 0 {
			m.todos = append(m.todos, group.objects[0]+": "+group.advice)
		} else if others > 0 {
			m.todos = append(m.todos, fmt.Sprintf("%s and %d more: %s", group.objects[0], others, group.advice))
		}
	}
}
