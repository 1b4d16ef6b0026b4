package dburl

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseCassandra(t *testing.T) {
	for text, want := range map[string]string{
		"cassandra://db/metrics": "cassandra://db:9042/metrics {env secret []}  LOCAL_QUORUM 0s  false",
		"cassandra://u:p%2F@[::1]:1/M?table=T&consistency=one&ttl=720h&dc=a+b&tls=true": "cassandra://[::1]:1/M {u p/ []} T ONE 720h0m0s a b true",
	} {
		a, err := ParseCassandra(text, "env", "secret")
		if got := fmt.Sprintf("%s %v %s %v %v %s %t", a, a.login, a.Table, a.Consistency, a.TTL, a.Datacenter, a.TLS != nil); err != nil || got != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestABadCassandraAddressIsRefusedWithoutItsPassword(t *testing.T) {
	for rest, want := range map[string]string{
		"@db": "a keyspace", "/x@db/k": "malformed", "@a,b/k": "one host", "@db:0/k": "port", `@db/k?table=a"b`: "underscores", "@db/k?ttl=30d": "ttl",
		"@db/k?consistency=serial": "consistency", "@db/k?password=hunter2": "only the parameters", "@db/k?ca=/missing/hunter2": "no such file", "@db/k?ca=x&tls=false": "true with a ca",
	} {
		if _, err := ParseCassandra("cassandra://u:hunter2"+rest, "", ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", rest, err, want)
		}
	}
}
