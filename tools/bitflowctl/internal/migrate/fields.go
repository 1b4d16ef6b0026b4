package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
)

// fields is a map of a manifest that is being made.
type fields map[string]any

// set puts a value at a path with dots, unless it is nil.
func (f fields) set(path string, value any) {
	if more, ok := value.(fields); value == nil || ok && len(more) == 0 {
		return
	}
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		f[key] = value
		return
	}
	if _, ok := f[key].(fields); !ok {
		f[key] = fields{}
	}
	f[key].(fields).set(rest, value)
}

// old is a value in a manifest that is being converted. It notes what is read, so that all else can be named.
type old struct {
	*conversion
	path, key string
	value     any
}

type conversion struct {
	*migration
	object *manifest.Object
	taken  map[string]bool
}

// convert starts at the top of an object.
func (m *migration) convert(object *manifest.Object) old {
	return old{&conversion{m, object, map[string]bool{}}, "", "", object.Object}
}

// replaceWith ends the conversion of an object. It gives the new one its kind and metadata, and names all that was not read.
func (o old) replaceWith(made fields, kind schema.GroupVersionKind) {
	o.object.Drop()
	made["apiVersion"], made["kind"] = kind.ToAPIVersionAndKind()
	o.carry(made, "metadata.namespace", "metadata.labels")
	// These are the API server's, and its clients'.
	o.carry(fields{}, "apiVersion", "kind", "status", "metadata.uid", "metadata.resourceVersion", "metadata.generation", "metadata.creationTimestamp",
		"metadata.managedFields", "metadata.finalizers")
	o.at("metadata.annotations").child("kubectl.kubernetes.io/last-applied-configuration", nil).take()
	o.reportRest()
}

func (o old) at(path string) old {
	for key := range strings.SplitSeq(path, ".") {
		children, _ := o.value.(map[string]any)
		o = o.child(key, children[key])
	}
	return o
}

func (o old) child(key string, value any) old {
	return old{o.conversion, strings.TrimPrefix(o.path+"."+key, "."), key, value}
}

func (o old) items() (items []old) {
	list, _ := o.value.([]any)
	for i, item := range list {
		items = append(items, old{o.conversion, fmt.Sprintf("%s[%d]", o.path, i), "", item})
	}
	return items
}

func (o old) entries() (entries []old) {
	children, _ := o.value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(children)) {
		entries = append(entries, o.child(key, children[key]))
	}
	return entries
}

// take returns the value as one that is dealt with. An empty one is nil.
func (o old) take() any {
	o.taken[o.path] = true
	if children, ok := o.value.(map[string]any); ok && len(children) == 0 || o.value == "" {
		return nil
	} else if list, ok := o.value.([]any); ok && len(list) == 0 {
		return nil
	}
	return o.value
}

// text is take for a scalar, as YAML reads a name such as 1 as a number.
func (o old) text() any {
	if value := o.take(); value != nil {
		return fmt.Sprint(value)
	}
	return nil
}

// carry takes the values at these paths. "a>b" gives one another path.
func (o old) carry(to fields, paths ...string) {
	for _, path := range paths {
		from, renamed, _ := strings.Cut(path, ">")
		to.set(firstOf(renamed, from).(string), o.at(from).take())
	}
}

func firstOf(values ...any) any {
	for _, value := range values {
		if value != nil && value != "" {
			return value
		}
	}
	return nil
}

func (o old) todo(format string, args ...any) {
	o.taken[o.path] = true
	o.todos = append(o.todos, fmt.Sprintf("%s: %s: %s", o.object.Place(o.path), o.path, fmt.Sprintf(format, args...)))
}

// reportRest names each field that has not been taken, and asks for something.
func (o old) reportRest() {
	if o.taken[o.path] {
		return
	}
	entered := o.path == ""
	for path := range o.taken {
		entered = entered || strings.HasPrefix(path, o.path+".") || strings.HasPrefix(path, o.path+"[")
	}
	if entered {
		for _, part := range append(o.entries(), o.items()...) {
			part.reportRest()
		}
	} else if o.take() != nil && o.value != false && o.at("enabled").value != false {
		o.todo("this is not carried over")
	}
}
