// Package jolokia fetches the Java agent that goes into the image of Bitflow's Cassandra agent. It is under the Apache License 2.0.
package jolokia

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"bitflow.com/bitflow/tools/download"
)

const (
	// Later releases need Java 17, and Cassandra 4 runs on Java 11.
	version = "2.3.0"
	file    = "jolokia-agent-jvm-" + version + "-javaagent.jar"
	digest  = "cc170ad79477514b33f788762d0b90ff91f06866e4abaf68d4cdbb0af73a4611"
)

// Jar returns it from the user's cache, which it fills from Maven Central, or from the mirror in MAVEN_REPOSITORY.
func Jar(ctx context.Context) ([]byte, error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	cached := filepath.Join(caches, "bitflow", file)
	if jar, err := os.ReadFile(cached); err == nil && genuine(jar) {
		return jar, nil
	}
	url := cmp.Or(os.Getenv("MAVEN_REPOSITORY"), "https://repo.maven.apache.org/maven2") + "/org/jolokia/jolokia-agent-jvm/" + version + "/" + file
	var jar bytes.Buffer
	err = download.Fetch(ctx, url, &jar, func(string) {})
	if err == nil && !genuine(jar.Bytes()) {
		err = fmt.Errorf("the reply is not the file with SHA-256 %s", digest)
	}
	if err != nil {
		return nil, fmt.Errorf("fetch %s, or put it at %s: %w", url, cached, err)
	}
	return jar.Bytes(), errors.Join(os.MkdirAll(filepath.Dir(cached), 0o750), os.WriteFile(cached, jar.Bytes(), 0o644))
}

func genuine(jar []byte) bool {
	sum := sha256.Sum256(jar)
	return hex.EncodeToString(sum[:]) == digest
}
