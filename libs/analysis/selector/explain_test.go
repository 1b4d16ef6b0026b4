package selector_test

import (
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/analysis/selector"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

func TestNearMisses(t *testing.T) {
	labels := map[string]string{"role": "Database", "data-center": "east", "host": "web-2"}
	for _, test := range []struct {
		given apiv1.Selector
		want  string
	}{
		{apiv1.Selector{Key: "role", Value: "database"}, "role=Database differs only in case"},
		{apiv1.Selector{Key: "role", Value: "data*"}, "in case"},
		{apiv1.Selector{Key: "role", Value: "^data", Check: apiv1.CheckRegex}, "in case"},
		{apiv1.Selector{Key: "role", Values: []string{"cache", "database"}, Check: apiv1.CheckIn}, "in case"},
		{apiv1.Selector{Key: "Role", Check: apiv1.CheckPresent}, "in case"},
		{apiv1.Selector{Key: "data_center", Value: "east"}, "in punctuation"},
		{apiv1.Selector{Key: "data-centre", Value: "east"}, "in spelling"},
		{apiv1.Selector{Key: "role", Value: "Databse"}, "in spelling"},
		{apiv1.Selector{Key: "data-center", Value: "east,west"}, "use check: in"},
		{apiv1.Selector{Key: "host", Value: "web-*", Check: apiv1.CheckExact}, "check: wildcard"},
		{apiv1.Selector{Key: "host", Value: "web-1"}, ""},
		{apiv1.Selector{Key: "data-center", Value: "west"}, ""},
		{apiv1.Selector{Key: "role", Check: apiv1.CheckAbsent}, ""},
	} {
		term, err := selector.Compile(test.given)
		if err != nil || term.Holds(labels) {
			t.Fatalf("%+v should compile and not hold: %v", test.given, err)
		}
		if got := selector.NearMisses(test.given, term)(labels); !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", selector.Describe(test.given), got, test.want)
		}
	}
}
