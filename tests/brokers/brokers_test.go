package brokers_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kgo"

	"bitflow.com/bitflow/tools/localcluster/servers"
)

// broker is a running one, and how tests speak to it.
type broker struct {
	*servers.Broker
	// topic makes a topic ready, and returns the URLs that read and write it at an address. Both end in ? or &.
	topic func(t *testing.T, address, name string) (in, out string)
	// send publishes as another program would.
	send func(t *testing.T, topic string, payloads ...string)
}

// shared runs what holds for every broker that keeps messages.
func (b broker) shared(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"round trip": b.roundTrip, "bad messages": b.badMessages, "repeats": b.repeats, "planned stop": b.plannedStop,
		"TLS and credentials": b.guarded, "source list": b.listed,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func TestNATS(t *testing.T) {
	t.Parallel()
	b := broker{Broker: servers.StartNATS(t)}
	conn, err := nats.Connect(b.Open)
	check(t, err)
	t.Cleanup(conn.Close)
	guarded, err := nats.Connect(b.Guarded, nats.RootCAs(b.Certificates.CA), nats.ClientCert(b.Certificates.Cert, b.Certificates.Key),
		nats.UserInfo(servers.BrokerUser, servers.BrokerPassword))
	check(t, err)
	t.Cleanup(guarded.Close)
	addStream := func(t *testing.T, conn *nats.Conn, name, subject string) (made jetstream.Stream) {
		js, err := jetstream.New(conn)
		check(t, err)
		eventually(t, func() error {
			made, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{subject}})
			return err
		})
		return made
	}
	b.topic = func(t *testing.T, address, name string) (string, string) {
		made := addStream(t, map[string]*nats.Conn{b.Open: conn, b.Guarded: guarded}[address], name, name)
		// After a crash, a step waits for as long as this.
		_, err := made.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "quick", AckWait: 2 * time.Second})
		check(t, err)
		url := "nats://" + address + "/" + name + "?stream=" + name + "&"
		return url + "consumer=quick&", url
	}
	b.send = func(t *testing.T, subject string, payloads ...string) {
		for _, payload := range payloads {
			check(t, conn.Publish(subject, []byte(payload)))
		}
	}

	t.Run("running", func(t *testing.T) {
		b.shared(t)
		t.Run("too large", b.tooLarge)
		t.Run("core", func(t *testing.T) {
			reader := start(t, "sink", "--in", "nats://"+b.Open+"/core.*").logs("Subscribed")
			publish(t, "nats://"+b.Open+"/core.a", awkward)
			reader.prints(awkward)
		})
		t.Run("a missing stream is named, and waited for", func(t *testing.T) {
			url := "nats://" + b.Open + "/late?stream=LATE"
			reader := start(t, "sink", "--in", url).logs("stream LATE: .*stream not found")
			writer := start(t, "sink", "--in", fileWith(t, awkward), "--out", url).logs("create stream LATE")
			addStream(t, conn, "LATE", "late")
			writer.wait()
			reader.prints(awkward)
		})
		t.Run("example", func(t *testing.T) {
			addStream(t, conn, "METRICS", "metrics.>")
			runExample(t, "nats.yaml", "nats:4222", b.Open, func() {})
		})
	})
	t.Run("killed", b.killed)
}

func TestKafka(t *testing.T) {
	t.Parallel()
	b := broker{Broker: servers.StartKafka(t)}
	b.topic = func(t *testing.T, address, name string) (string, string) {
		url := "kafka://" + address + "/" + name + "?"
		b.send(t, name, "") // This creates it.
		return url + "session_timeout=3s&", url
	}
	b.send = func(t *testing.T, topic string, payloads ...string) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		client, err := kgo.NewClient(kgo.SeedBrokers(b.Open), kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(100*time.Millisecond),
			kgo.DisableClientMetrics(), kgo.ProducerBatchMaxBytes(64<<20), kgo.ProducerBatchCompression(kgo.GzipCompression()))
		check(t, err)
		defer client.Close()
		for _, payload := range payloads {
			check(t, client.ProduceSync(ctx, &kgo.Record{Topic: topic, Key: []byte("one partition"), Value: []byte(payload)}).FirstErr())
		}
	}

	t.Run("running", func(t *testing.T) {
		b.shared(t)
		t.Run("too large", b.tooLarge)
		t.Run("a batch that unpacks to too much is skipped", func(t *testing.T) {
			in, _ := b.topic(t, b.Open, "packed")
			b.send(t, "packed", strings.Repeat("x", 20<<20), numbers(1, 1, 1))
			reader := start(t, "sink", "--in", in).logs("unpacks to more than")
			reader.prints(numbers(1, 1, 1))
			reader.counts("bad_messages_total", 1)
		})
		t.Run("SCRAM", func(t *testing.T) {
			_, out := b.topic(t, b.Guarded, "scram")
			publish(t, out+"sasl=scram-sha-512&"+b.login(fileWith(t, servers.BrokerPassword)), awkward)
			start(t, "sink", "--in", "kafka://"+b.Open+"/scram").printsSample()
		})
		t.Run("a second member takes over partitions without repeats", b.joined)
		t.Run("example", func(t *testing.T) {
			b.send(t, "scored", "")
			b.send(t, "telegraf", "cpu,cpu=cpu-total,host=db-1 usage_idle=97.5,usage_user=1.25 1767225600000000000\n")
			runExample(t, "kafka.yaml", "kafka:9092", b.Open, func() {})
		})
	})
	t.Run("killed", b.killed)
}

func TestMQTT(t *testing.T) {
	t.Parallel()
	b := broker{Broker: servers.StartMosquitto(t)}
	b.topic = func(_ *testing.T, address, name string) (string, string) {
		return "mqtt://" + address + "/" + name + "/#?", "mqtt://" + address + "/" + name + "?"
	}
	b.send = func(t *testing.T, topic string, payloads ...string) {
		host, port, _ := strings.Cut(b.Open, ":")
		for _, payload := range payloads {
			check(t, exec.CommandContext(t.Context(), servers.MosquittoProgram(t, "mosquitto_pub"), "-h", host, "-p", port, "-q", "1", "-t", topic, "-m", payload).Run())
		}
	}

	t.Run("running", func(t *testing.T) {
		b.shared(t)
		t.Run("example", func(t *testing.T) {
			runExample(t, "mqtt.yaml", "mosquitto:1883", b.Open, func() { b.send(t, "sensors/cellar", `{"room":"cellar","temperature":11.5}`) })
		})
	})
	t.Run("both ends reconnect", func(t *testing.T) {
		in, out := b.topic(t, b.Open, "again")
		reader := start(t, "sink", "--in", in).logs("Subscribed")
		start(t, "collect", "--interval", "100ms", "--out", out)
		reader.printsSample()
		b.Kill()
		reader.counts("input_connected", 0)
		before := reader.metric("samples_in_total")
		b.Start()
		eventually(t, func() error { return atLeast("samples", before+1, reader.metric("samples_in_total")) })
	})
}
