package selector_test

import (
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/analysis/selector"
)

var database = selector.Subject{Name: "db-1", URL: "tcp://db.invalid:9000", Labels: map[string]string{"zone": "east", "cores": "16"}}

func TestWhere(t *testing.T) {
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	for text, want := range map[string]struct {
		holds bool
		err   string
	}{
		``: {holds: true},
		`name.startsWith("db-") && url.endsWith(":9000")`: {holds: true},
		`int(labels.cores) >= 8`:                          {holds: true},
		`labels.?tier.orValue("web") == "web"`:            {holds: true},
		`labels.exists(key, key.matches("^z"))`:           {holds: true},
		`"tier" in labels`:                                {},
		`labels.tier != "web"`:                            {err: "no such key"},
		`int(labels.zone) > 0`:                            {err: "conversion"},
		strings.Repeat(ten+".all(n, ", 8) + "name != ''" + strings.Repeat(")", 8): {err: "cost limit"},
	} {
		where, err := selector.CompileWhere(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if holds, err := where.Holds(database); holds != want.holds || (err == nil) != (want.err == "") || err != nil && !strings.Contains(err.Error(), want.err) {
			t.Errorf("%s: got %t and %v, want %+v", text, holds, err, want)
		}
	}
}

func TestAWhereThatCannotWorkIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"true &&\n host == 'a'": "line 2, column 2: undeclared reference to 'host'",
		`labels.zone`:           "gives a string",
		`labels.cores > 8`:      "no matching overload",
		`name.matches("(")`:     "missing closing )",
		`name.matches(url)`:     "text in quotes",
		`name.matches("` + strings.Repeat("a{1000}", 30) + `")`: "too large",
	} {
		if _, err := selector.CompileWhere(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func TestWhereSeesLabelsInOneOrder(t *testing.T) {
	where, err := selector.CompileWhere(`labels.map(key, key) == ["cores", "zone"] && labels == {"zone": "east", "cores": "16"}`)
	for i := 0; i < 100 && err == nil; i++ {
		var holds bool
		if holds, err = where.Holds(database); !holds {
			t.Fatal("the order differs from one time to the next", err)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
}
