//go:build linux

// Command cassandra-demo runs examples/cassandra.yaml on a real kubelet, and keeps it running. Run it at the top of the checkout.
package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"log"
	"os"
	"time"

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

const (
	memory = 8_000_000_000
	pod    = "demo-dc1-default-sts-0"

	statements = `CREATE KEYSPACE demo WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 3};
CREATE TABLE demo.greetings (id int PRIMARY KEY, greeting text);
CONSISTENCY QUORUM;
INSERT INTO demo.greetings (id, greeting) VALUES (1, 'Hello, Cassandra');
SELECT * FROM demo.greetings;`

	howToConnect = `
The cluster runs until you press Ctrl-C. It has a network of its own, so first get a shell there:

  %s

  kubectl get k8ssandraclusters,cassandradatacenters,pods
  kubectl get secret demo-superuser --output 'go-template={{.data.password | base64decode}}{{"\n"}}'
  kubectl exec -it %s -- cqlsh --username demo-superuser
  kubectl exec %[2]s -- /opt/bitflow/bitflow-cassandra-agent nodetool status

Applications in the cluster connect to demo-dc1-service.default.svc:9042.
`
)

var image = testbed.Cassandra("5.0.9")

func main() {
	log.SetFlags(log.Ltime)
	prepare := func(ctx context.Context) error {
		_, err := image(ctx)
		return err
	}
	testbed.Main(testbed.Config{Memory: memory, Prepare: prepare}, func(bed *testbed.Bed) int {
		if err := run(context.Background(), bed); err != nil {
			log.Print(err)
			return 1
		}
		for {
			time.Sleep(time.Hour)
		}
	})
}

func run(ctx context.Context, bed *testbed.Bed) error {
	show := func(program string, args ...string) func() error {
		return func() error {
			cmd := bed.Command(ctx, program, args...)
			cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
			return cmd.Run()
		}
	}
	for _, step := range []struct {
		doing string
		do    func() error
	}{
		{"Providing volumes", func() error { return bed.ProvideVolumes(ctx) }},
		{"Loading Bitflow's images", func() error { return bed.LoadRelease(ctx, "") }},
		{"Loading Cassandra's image", func() error { return bed.Load(ctx, image) }},
		{"Installing the chart", show(bed.Helm(), "install", "bitflow", "charts/bitflow", "--wait",
			"--set=analysis.enabled=false,cassandra.enabled=true,defaults.replicas=1,defaults.minReadySeconds=0")},
		{"Applying examples/cassandra.yaml", show(bed.Kubectl(), "apply", "--filename=examples/cassandra.yaml")},
		{"Waiting while the nodes join, which takes each about a minute", show(bed.Kubectl(), "wait", "--for=condition=Ready", "k8ssandracluster/demo", "--timeout=20m")},
		{"Writing and reading a row", func() error { return greet(ctx, bed) }},
	} {
		log.Print(step.doing)
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.doing, err)
		}
	}
	fmt.Printf(howToConnect, bed.Shell(), pod)
	return nil
}

func greet(ctx context.Context, bed *testbed.Bed) error {
	encoded, err := bed.Command(ctx, bed.Kubectl(), "get", "secret", "demo-superuser", "--output=jsonpath={.data.password}").Output()
	if err != nil {
		return err
	}
	password, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return err
	}
	// On standard input, the password is on no command line.
	cqlsh := bed.Command(ctx, bed.Kubectl(), "exec", "-i", pod, "--container=cassandra", "--", "cqlsh", "--username=demo-superuser", "--request-timeout=60", "--execute", statements)
	cqlsh.Stdin, cqlsh.Stdout = bytes.NewReader(append(password, '\n')), os.Stdout
	var complaints bytes.Buffer
	cqlsh.Stderr = &complaints
	if err := cqlsh.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, &complaints)
	}
	return nil
}
