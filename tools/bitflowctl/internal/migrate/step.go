package migrate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/analysis/selector"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
)

func (o *object) migrateStep() {
	spec := o.root.Get("spec")
	pod := spec.Get("template", "spec")
	stepType := cmp.Or(apiv1.StepType(spec.Get("type").Text()), apiv1.OneToOne)
	if ingest := spec.Get("ingest").Items(); len(ingest) == 0 && stepType != apiv1.Singleton {
		o.todo(o.root, "without spec.ingest the original ran nothing, while here the step takes every source")
	}
	for _, term := range spec.Get("ingest").Items() {
		o.migrateIngest(term)
	}
	o.migrateSelectors(pod)
	o.checkDeclared(pod)

	uses := findUses(pod)
	getsList := stepType == apiv1.AllToOne || stepType == apiv1.OneToOne && o.keepListURL(spec, uses)
	renamed := false
	for _, u := range uses {
		if u.isSourceURL() && getsList {
			o.todo(u.scalar, "%s has no counterpart in this step, where %s lists the sources", u.name, apiv1.EnvSource)
			continue
		}
		o.rename(u.scalar, len(u.before), u.name, variables[u.name])
		renamed = true
	}
	if renamed {
		o.renamedIn = append(o.renamedIn, o.root.Place()+": "+o.name)
	}
	if getsList {
		o.listReaders = append(o.listReaders, o.root.Place()+": "+o.name)
	}
}

// use is a place where a template reads an old variable.
type use struct {
	mention
	scalar manifest.Node
}

func (u use) isListURL() bool   { return u.name == oldListURL }
func (u use) isSourceURL() bool { return variables[u.name] == apiv1.EnvSource && !u.isListURL() }

func findUses(pod manifest.Node) []use {
	var uses []use
	walk(pod, func(key, value manifest.Node) bool {
		var texts []manifest.Node
		switch key.Text() {
		case "command", "args", "subPathExpr":
			texts = scalars(value)
		case "env":
			for _, variable := range value.Items() {
				texts = append(texts, variable.Get("value"))
			}
		}
		for _, scalar := range texts {
			found := mentions(scalar.Text(), variableWord, variables)
			for _, m := range found {
				// After NAME=… in a script, $NAME is the script's own variable.
				assigns := func(other mention) bool {
					return other.name == m.name && !other.isReference() && strings.HasPrefix(other.after, "=")
				}
				if m.isPlaceholder() || m.isReference() && !slices.ContainsFunc(found, assigns) {
					uses = append(uses, use{m, scalar})
				}
			}
		}
		return true
	})
	return uses
}

func (m mention) isPlaceholder() bool {
	return strings.HasSuffix(m.before, "{") && strings.HasPrefix(m.after, "}") && !m.isReference()
}

// isReference reports whether a shell or the kubelet reads the variable here.
func (m mention) isReference() bool {
	return strings.HasSuffix(m.before, "$") || strings.HasSuffix(m.before, "${") || strings.HasSuffix(m.before, "$(")
}

// keepListURL makes a one-to-one step that read the list URL still get it, and reports whether the
// step gets one. The original gave both that and the source's URL; here one variable is either.
func (o *object) keepListURL(spec manifest.Node, uses []use) bool {
	follows := spec.Get("followSource")
	list := slices.IndexFunc(uses, use.isListURL)
	switch {
	case follows.Text() == "true":
		return true
	case list < 0:
		return false
	case follows.Exists() || spec.Anchored() || slices.ContainsFunc(uses, use.isSourceURL):
		o.note(&o.todos, uses[list].scalar, "%s was a URL that lists the source, and is now the source's own URL. With spec.followSource, %s is that list everywhere in the step",
			oldListURL, apiv1.EnvSource)
		return false
	default:
		spec.Prepend("followSource", "true")
		o.changed(spec, "added followSource: true, as %s was a URL that lists the source", oldListURL)
		return true
	}
}

// checkDeclared looks at the old variables that a template sets itself.
func (o *object) checkDeclared(pod manifest.Node) {
	for _, container := range slices.Concat(pod.Get("initContainers").Items(), pod.Get("containers").Items()) {
		for _, variable := range container.Get("env").Items() {
			name := variable.Get("name")
			if to := variables[name.Text()]; to != "" && !strings.Contains(variable.Get("value").Text(), "BITFLOW_") {
				o.todo(name, `the original overwrote %s, while here this value stands. For the operator's, set it to "{%s}"`, name.Text(), to)
			} else if to != "" {
				o.explained[name] = true // it hands our value to an image that reads the old name
			}
		}
	}
}

func (o *object) migrateIngest(term manifest.Node) {
	key := term.Get("key")
	o.renameLabels(key)
	// A pattern may match an old label without spelling it out.
	compiled, invalid := selector.Compile(apiv1.Selector{Key: key.Edited(), Check: apiv1.Check(term.Get("check").Text())})
	if invalid != nil {
		return // plan reports it
	}
	for _, old := range slices.Sorted(maps.Keys(labels)) {
		if compiled.Key.Matches(old) && !compiled.Key.Matches(labels[old]) {
			o.todo(key, "the key %q matches %s, but not its new name %s", key.Edited(), old, labels[old])
		}
	}
	if compiled.Key.Matches(oldOutputLabel) && !compiled.Key.Matches(apiv1.LabelPod) {
		o.todo(key, "outputs have no label %s here: give the output a label of your own, and select that", oldOutputLabel)
	}
}
