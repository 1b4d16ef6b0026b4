package brokers_test

import (
	"os/exec"
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/kafka"
	"bitflow.com/bitflow/libs/endpoint/mqtt"
	"bitflow.com/bitflow/libs/endpoint/nats"
	"bitflow.com/bitflow/tools/testbin"
)

func TestAWrongURLSaysWhatToChange(t *testing.T) {
	endpoint.Register(nats.Protocol, kafka.Protocol, mqtt.Protocol)
	for _, c := range []struct{ url, asInput, asOutput string }{
		{"nats://h/a.b?stream=S", "", ""},
		{"nats://h", "nats://HOST:4222/SUBJECT", "nats://HOST:4222/SUBJECT"},
		{"nats://h/a.>", "", "no wildcards"},
		{"nats://h/a%0D%0APUB%20b", "without spaces", "without spaces"},
		{"nats://h/a?stream=a.b", "stream needs a name", "stream needs a name"},
		{"nats://h/a?consumer=c", "consumer needs stream", `unknown parameter "consumer"`},
		{"kafka://h/a/b", "a topic has", "a topic has"},
		{"kafka://h/t?start=now", "earliest or latest", `unknown parameter "start"`},
		{"kafka://h/t?sasl=gssapi", "sasl is", "sasl is"},
		{"kafka://:9092/t", "kafka://HOST:9092/TOPIC", "kafka://HOST:9092/TOPIC"},
		{"mqtt://h/a/+/#?tls=true", "", "no wildcards"},
		{"mqtt://h/#", "", "no wildcards"},
		{"mqtt://h/a#", "whole level", "whole level"},
		{"mqtt://h/a/#/b", "whole level", "whole level"},
		{"mqtt://h/a?session_expiry=day", "a duration", "unknown parameter"},
	} {
		_, asInput := endpoint.ParseInput(c.url)
		_, asOutput := endpoint.ParseOutput(c.url)
		for _, result := range []struct {
			err  error
			want string
		}{{asInput, c.asInput}, {asOutput, c.asOutput}} {
			if (result.err == nil) != (result.want == "") || result.err != nil && !strings.Contains(result.err.Error(), result.want) {
				t.Errorf("%s: error = %v, want %q", c.url, result.err, result.want)
			}
		}
	}
}

func TestTheSDKLinksNoProtocol(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "./libs/sdk")
	list.Dir = testbin.Root()
	linked, err := list.Output()
	check(t, err)
	for _, unwanted := range []string{"libs/endpoint/", "nats-io", "franz-go", "paho"} {
		if strings.Contains(string(linked), unwanted) {
			t.Errorf("the SDK imports %s", unwanted)
		}
	}
}
