package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	strictjson "sigs.k8s.io/json"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
)

// Decode reads a workflow from JSON, for use without a cluster. Like the API server, it refuses
// unknown fields. It leaves the rest to Compile.
func Decode(data []byte) (*serverless.Workflow, error) {
	var workflow serverless.Workflow
	if problems := decodeStrictly("", data, &workflow); len(problems) > 0 {
		return nil, summarize(problems)
	}
	return &workflow, nil
}

func decodeStrictly(path string, data []byte, into any) (problems []string) {
	refuse := func(child, message string) {
		problem := fmt.Sprintf("%.300s: %.300s", strings.Trim(path+"."+child, "."), message)
		problems = append(problems, strings.TrimPrefix(problem, ": "))
	}
	unknown, err := strictjson.UnmarshalStrict(data, into, strictjson.DisallowUnknownFields)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		refuse(mistyped.Field, fmt.Sprintf("must be %s, not %s", describeType(mistyped.Type), mistyped.Value))
	} else if err != nil {
		refuse("", err.Error())
	}
	for _, err := range unknown {
		if stray, ok := errors.AsType[strictjson.FieldError](err); ok {
			refuse(stray.FieldPath(), "is not a known field")
		}
	}
	return problems
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a number"
	}
}
