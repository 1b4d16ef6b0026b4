package dburl

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzAddressNeverShowsThePassword(f *testing.F) {
	f.Add("", "@h:3306/db?table=t&tls=false")
	f.Add("/?", "@h/db")
	f.Fuzz(func(t *testing.T, inPassword, rest string) {
		const password = "hunter2"
		if !strings.HasPrefix(rest, "@") || strings.Contains(inPassword+rest, password) {
			return
		}
		mysql, mysqlErr := ParseMySQL("mysql://me:"+password+inPassword+rest, "")
		cassandra, cassandraErr := ParseCassandra("cassandra://me:"+password+inPassword+rest, "", "")
		for address, err := range map[fmt.Stringer]error{&mysql: mysqlErr, &cassandra: cassandraErr} {
			if err != nil && strings.Contains(err.Error(), password) || err == nil && strings.Contains(address.String(), password) {
				t.Errorf("it shows with %q and %q", inPassword, rest)
			}
		}
	})
}
