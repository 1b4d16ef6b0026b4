package database

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"mysql://u@localhost/db":                        "mysql://localhost:3306/db u given samples preferred",
		"mysql://u:p%2F@@[::1]:1/db?table=a+b&tls=true": "mysql://[::1]:1/db u p/@ a b true",
	} {
		a, err := ParseAddress(text, "given")
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%s %s %s %s %s", a, a.config.User, a.config.Passwd, a.table, a.config.TLSConfig); got != want {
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
		if _, err := ParseAddress(text, ""); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
