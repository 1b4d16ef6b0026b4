package spec

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"bitflow.com/bitflow/libs/analysis/settings"
)

// Decode fills a typed object from its generic form. Unlike the JSON decoder's errors, the
// problems name every unknown or mistyped field by its whole path. If there are any, the object
// is left as it was.
func Decode(path string, generic, into any) Problems {
	var problems Problems
	problems.checkShape(path, generic, reflect.TypeOf(into))
	if len(problems) == 0 {
		if err := convert(generic, into); err != nil {
			problems.add(path, "%v", err)
		}
	}
	return problems
}

func convert(generic, into any) error {
	data, err := json.Marshal(generic)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (problems *Problems) checkShape(path string, value any, want reflect.Type) {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	decodesItself := reflect.PointerTo(want).Implements(reflect.TypeFor[json.Unmarshaler]())

	switch {
	case value == nil:
	case want == reflect.TypeFor[resource.Quantity]():
		if _, err := settings.ParseQuantity(fmt.Sprint(value)); err != nil {
			problems.add(path, "%v", err)
		}
	case isObject && want.Kind() == reflect.Struct && !decodesItself:
		for _, name := range slices.Sorted(maps.Keys(object)) {
			child := strings.TrimPrefix(path+"."+name, ".")
			if field, ok := jsonField(want, name); ok {
				problems.checkShape(child, object[name], field)
			} else {
				problems.add(child, "is not a known field")
			}
		}
	case isObject && want.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			problems.checkShape(path+"["+key+"]", object[key], want.Elem())
		}
	case isList && want.Kind() == reflect.Slice:
		for i, item := range list {
			problems.checkShape(fmt.Sprintf("%s[%d]", path, i), item, want.Elem())
		}
	default:
		err := convert(value, reflect.New(want).Interface())
		if err != nil && decodesItself {
			problems.add(path, "%v", err)
		} else if err != nil {
			given, _ := json.Marshal(value)
			problems.add(path, "must be %s, not %.80s", describe(want), given)
		}
	}
}

func jsonField(object reflect.Type, name string) (reflect.Type, bool) {
	for field := range object.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if tag == "" && field.Anonymous {
			if inner, ok := jsonField(field.Type, name); ok {
				return inner, true
			}
		} else if tag == name {
			return field.Type, true
		}
	}
	return nil, false
}

func describe(want reflect.Type) string {
	switch want.Kind() {
	case reflect.String:
		return "text in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	default:
		return "a whole number"
	}
}
