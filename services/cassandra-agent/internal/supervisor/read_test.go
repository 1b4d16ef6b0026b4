package supervisor

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestReplicationIsReadAsCassandraPrintsIt(t *testing.T) {
	for text, want := range map[string]string{
		"SimpleStrategy {replication_factor=2}":                 "2 map[]",
		"NetworkTopologyStrategy {dc1=3, EU west, 2=5, gone=0}": "0 map[EU west, 2:5 dc1:3]",
		"NetworkTopologyStrategy {a=b=3/1}":                     "0 map[a=b:3]",
	} {
		if k := readReplication("k", text); fmt.Sprint(k.GetSimpleReplicas(), " ", k.GetReplicas()) != want {
			t.Errorf("%s: got %v", text, k)
		}
	}
}

func TestOnlyTheSchemasOfLiveOwnersCount(t *testing.T) {
	const gossip = "/10.0.0.1\n  SCHEMA:27:aaa\n  DC:12:dc 1\npod.example/10.0.0.2\n  SCHEMA:3:aaa\n/10.0.0.3\n  SCHEMA:9:bbb\n"
	if !schemaAgreed(gossip, func(address string) bool { return address != "10.0.0.3" }) || schemaAgreed(gossip, func(address string) bool { return address != "10.0.0.1" }) {
		t.Error("the wrong nodes are compared")
	}
}

func TestAnEndIsExplainedByItsCauseAndNotByItsStackTrace(t *testing.T) {
	const startup = "Exception (org.apache.cassandra.exceptions.ConfigurationException) encountered during startup: "
	for log, want := range map[string]string{
		startup + "Invalid yaml\n\tat org.apache\nERROR [main] - Exception encountered during startup\n": "(exit status 3): Invalid yaml",
		startup + "null\n\tat org.apache\nCaused by: first\nCaused by: second\n":                         "3): first",
		"Unrecognized VM option 'Fast'\nError: Could not create the Java Virtual Machine.\n":             "Unrecognized VM option 'Fast'",
		"ERROR [a] - first\nERROR [b] - " + strings.Repeat("x", 5000) + "\nINFO [c] - bye\n":             "ERROR [b] - xxx",
		startup + "This node was decommissioned and will not rejoin the ring\n":                          errLeft.Error(),
	} {
		o := newOutput(io.Discard)
		for _, part := range []string{log[:9], log[9:]} {
			_, _ = io.WriteString(o, part)
		}
		if got := o.explain(errors.New("exit status 3")).Error(); !strings.Contains(got, want) || len(got) > 400 {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
