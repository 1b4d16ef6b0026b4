package servers

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"bitflow.com/bitflow/tools/localcluster/internal/host"
	"bitflow.com/bitflow/tools/localcluster/internal/programs"
	"bitflow.com/bitflow/tools/testcert"
)

// The user of every broker's guarded address.
const (
	BrokerUser     = "bitflow"
	BrokerPassword = "pass-w0rd"
)

// Broker is a real message broker on loopback, which keeps its addresses and its data across restarts.
type Broker struct {
	// Open takes anybody. Guarded demands TLS, a client certificate of Certificates, and the user's password.
	Open, Guarded string
	Certificates  testcert.Files

	t        testing.TB
	dir      string
	commands [][]string
	groups   []*host.Group
}

func newBroker(t testing.TB) (b *Broker, spare netip.AddrPort) {
	b = &Broker{t: t, dir: t.TempDir(), Certificates: testcert.New(t)}
	var ports host.Ports
	var open, guarded netip.AddrPort
	b.check(ports.Reserve(&open, &guarded, &spare))
	t.Cleanup(ports.Release)
	t.Cleanup(b.Kill)
	b.Open, b.Guarded = open.String(), guarded.String()
	return b, spare
}

func (b *Broker) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *Broker) write(name, format string, args ...any) (path string) {
	path = filepath.Join(b.dir, name)
	b.check(os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	return path
}

func (b *Broker) run(command ...string) {
	b.t.Helper()
	if output, err := exec.CommandContext(b.t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
		b.t.Fatalf("%v: %v: %s", command, err, output)
	}
}

// Start starts the broker, and waits until it listens.
func (b *Broker) Start() {
	b.t.Helper()
	log, err := host.OpenLog(filepath.Join(b.dir, "log"))
	b.check(err)
	defer log.Close()
	for _, command := range b.commands {
		process := exec.Command(command[0], command[1:]...)
		process.Stdout, process.Stderr, process.Env = log, log, []string{}
		group, err := host.Start(process)
		b.check(err)
		b.groups = append(b.groups, group)
	}
	deadline := time.After(patience)
	for _, address := range []string{b.Open, b.Guarded} {
		for !listens(address) {
			select {
			case <-time.After(50 * time.Millisecond):
				continue
			case <-b.groups[0].Done():
			case <-deadline:
			}
			b.t.Fatalf("%s did not start: %s", b.commands[0][0], host.LastLines(log.Name()))
		}
	}
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// Kill gives the broker no chance to save anything, and returns once it is gone.
func (b *Broker) Kill() {
	for _, group := range b.groups {
		group.Kill()
	}
	b.groups = nil
}

// StartNATS runs nats-server with JetStream. A server has one port, so the guarded address is another server's.
func StartNATS(t testing.TB) *Broker {
	program := find(t, programs.FindNATS)
	b, _ := newBroker(t)
	const common = "listen: %q\njetstream: {store_dir: %q}\n"
	b.commands = [][]string{
		{program, "-c", b.write("open.conf", common, b.Open, filepath.Join(b.dir, "open"))},
		{program, "-c", b.write("guarded.conf", common+"tls: {ca_file: %q, cert_file: %q, key_file: %q, verify: true}\nauthorization: {user: %q, password: %q}\n",
			b.Guarded, filepath.Join(b.dir, "guarded"), b.Certificates.CA, b.Certificates.Cert, b.Certificates.Key, BrokerUser, BrokerPassword)},
	}
	b.Start()
	return b
}

// MosquittoProgram returns the path of one of Mosquitto's clients, such as mosquitto_pub.
func MosquittoProgram(t testing.TB, name string) string {
	return filepath.Join(find(t, programs.FindMosquitto), "bin", name)
}

// StartMosquitto runs Mosquitto, which keeps nothing on disk. The guarded address is another server's.
func StartMosquitto(t testing.TB) *Broker {
	home := find(t, programs.FindMosquitto)
	b, _ := newBroker(t)
	passwords := b.write("passwords", "")
	b.run(MosquittoProgram(t, "mosquitto_passwd"), "-b", passwords, BrokerUser, BrokerPassword)
	self, err := user.Current()
	b.check(err)
	program := filepath.Join(home, "sbin", "mosquitto")
	const common = "user %s\nset_tcp_nodelay true\nlistener %d 127.0.0.1\n"
	b.commands = [][]string{
		{program, "-c", b.write("open.conf", common+"allow_anonymous true\n", self.Username, netip.MustParseAddrPort(b.Open).Port())},
		{program, "-c", b.write("guarded.conf", common+"password_file %s\ncafile %s\ncertfile %s\nkeyfile %s\nrequire_certificate true\n",
			self.Username, netip.MustParseAddrPort(b.Guarded).Port(), passwords, b.Certificates.CA, b.Certificates.Cert, b.Certificates.Key)},
	}
	b.Start()
	return b
}

// StartKafka runs one Kafka node that is its own controller. It creates topics as they are written, with three partitions.
// The user has the mechanisms PLAIN and SCRAM-SHA-512.
func StartKafka(t testing.TB) *Broker {
	jars := find(t, programs.FindKafka)
	java := []string{find(t, programs.FindAnyJava), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", filepath.Join(jars, "*")}
	b, controller := newBroker(t)
	key, err := os.ReadFile(b.Certificates.Key)
	b.check(err)
	certificate, err := os.ReadFile(b.Certificates.Cert)
	b.check(err)
	config := b.write("server.properties", `
process.roles=broker,controller
node.id=1
log.dirs=%[1]s/data
controller.quorum.voters=1@%[2]s
controller.listener.names=CONTROLLER
inter.broker.listener.name=OPEN
listeners=CONTROLLER://%[2]s,OPEN://%[3]s,GUARDED://%[4]s
listener.security.protocol.map=CONTROLLER:PLAINTEXT,OPEN:PLAINTEXT,GUARDED:SASL_SSL
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.guarded.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[5]s="%[6]s";
listener.name.guarded.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.guarded.ssl.client.auth=required
ssl.keystore.type=PEM
ssl.keystore.location=%[7]s
ssl.truststore.type=PEM
ssl.truststore.location=%[8]s
num.partitions=3
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=300
broker.session.timeout.ms=4000
log.cleaner.dedupe.buffer.size=2097152
`, b.dir, controller, b.Open, b.Guarded, BrokerUser, BrokerPassword, b.write("keystore.pem", "%s%s", key, certificate), b.Certificates.CA)
	b.run(slices.Concat(java, []string{
		"kafka.tools.StorageTool", "format", "--cluster-id", "Yml0Zmxvdy10ZXN0LWlkMQ", "--config", config,
		"--add-scram", fmt.Sprintf("SCRAM-SHA-512=[name=%s,password=%s]", BrokerUser, BrokerPassword),
	})...)
	b.commands = [][]string{append(java, "kafka.Kafka", config)}
	b.Start()
	return b
}
