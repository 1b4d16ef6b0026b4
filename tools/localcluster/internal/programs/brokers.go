package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const kafkaVersion = "4.1.2"

// FindMosquitto returns the folder that the MQTT broker and its clients are installed in, with their libraries.
func FindMosquitto(ctx context.Context, progress func(message string)) (string, error) {
	client, err := findCached(ctx, bundle{
		title: "Mosquitto", folder: "mosquitto", names: []string{"mosquitto_pub"}, condaPackages: []string{"mosquitto"}, needsLibraries: true,
	}, progress)
	return filepath.Join(filepath.Dir(client), "env"), err
}

// FindAnyJava finds java, which for Kafka must be 17 or later.
func FindAnyJava(ctx context.Context, progress func(message string)) (string, error) {
	if path, err := exec.LookPath("java"); err == nil {
		return path, nil
	}
	home, err := FindJava(ctx, 17, progress)
	return filepath.Join(home, "bin", "java"), err
}

// FindNATS finds nats-server, which conda-forge does not have.
func FindNATS(ctx context.Context, progress func(message string)) (string, error) {
	nats := bundle{title: "NATS", folder: "nats-server", names: []string{"nats-server"}}
	debian := finder{bundle: bundle{names: nats.names, debianPackages: nats.names}}
	nats.fill = func(ctx context.Context, scratch, bin string) error {
		usr := filepath.Join(scratch, "root", "usr")
		if err := os.MkdirAll(usr, 0o750); err != nil {
			return err
		}
		if err := os.Symlink("sbin", filepath.Join(usr, "bin")); err != nil { // The package has it in sbin.
			return err
		}
		return debian.unpackDebian(ctx, scratch, bin)
	}
	return findSingle(ctx, nats, progress)
}

// FindKafka returns a folder with the jars of a Kafka broker, which Maven fetches.
func FindKafka(ctx context.Context, progress func(message string)) (string, error) {
	const project = `<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>test</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>%s</version></dependency></dependencies></project>`
	return Make(ctx, "Kafka "+kafkaVersion, "kafka-"+kafkaVersion, "lib", progress, func(ctx context.Context, scratch, path string) error {
		mvn, err := findSingle(ctx, maven, progress)
		if err != nil {
			return err
		}
		err = os.WriteFile(filepath.Join(scratch, "pom.xml"), fmt.Appendf(nil, project, kafkaVersion), 0o600)
		if err != nil {
			return err
		}
		fetch := exec.CommandContext(ctx, mvn, "--quiet", "--batch-mode", "dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+path)
		fetch.Dir, fetch.Env = scratch, append(os.Environ(), "PATH="+os.Getenv("PATH")+":"+filepath.Join(filepath.Dir(mvn), "env", "bin"))
		return run(fetch)
	})
}
