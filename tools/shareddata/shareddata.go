// Package shareddata finds the public data sets that tests read. They are kept beside the
// checkout, in ../shared/data, and are no part of it.
package shareddata

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/testbin"
)

// Path returns the path of a file or folder among the data sets, and skips the test if it is
// missing. In CI, a ../shared without that file is a broken set-up, and fails the test.
func Path(t testing.TB, name string) string {
	t.Helper()
	shared := filepath.Join(testbin.Root(), "..", "shared")
	path := filepath.Join(shared, "data", name)
	_, err := os.Stat(path)
	if err == nil {
		return path
	}
	if _, noShared := os.Stat(shared); noShared == nil && os.Getenv("CI") != "" {
		t.Fatalf("test data is incomplete: %v", err)
	}
	t.Skipf("needs the data set ../shared/data/%s", name)
	return ""
}

// ReadSamples reads a whole stream file.
func ReadSamples(name string) (samples []stream.Sample, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for reader := stream.NewReader(file); ; {
		var sample stream.Sample
		if err := reader.Read(&sample); errors.Is(err, io.EOF) {
			return samples, nil
		} else if err != nil {
			return nil, err
		}
		samples = append(samples, sample)
	}
}
