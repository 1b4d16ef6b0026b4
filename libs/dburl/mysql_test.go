package dburl

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseMySQL(t *testing.T) {
	for text, want := range map[string]string{
		"mysql://u@localhost/db":                        "mysql://localhost:3306/db u given  preferred",
		"mysql://u:p%2F@@[::1]:1/db?table=a+b&tls=true": "mysql://[::1]:1/db u p/@ a b true",
	} {
		a, err := ParseMySQL(text, "given")
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%s %s %s %s %s", a, a.Config.User, a.Config.Passwd, a.Table, a.Config.TLSConfig); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestABadAddressIsRefusedWithoutItsPassword(t *testing.T) {
	for _, text := range []string{
		"mysql://u:hunter2@localhost", "mysql://u:hunter2%zz@localhost/db", "mysql://u:hunter2/x@localhost/db",
		"mysql://u:x@hunter2/x@localhost/db", "mysql://u:x@hunter2/x#@localhost/db", "mysql://u:1?hunter2@localhost/db",
		"mysql://u:hunter2@tcp(localhost:3306)/db", "mysql://u@localhost/db?password=hunter2", "mysql://u@localhost/db?tls=hunter2",
	} {
		if _, err := ParseMySQL(text, ""); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
