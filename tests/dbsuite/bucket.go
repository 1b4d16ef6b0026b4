//go:build e2e && linux

package dbsuite

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// Bucket is the URL of one in SeaweedFS' filer, through which the tests look behind its S3 API.
type Bucket string

// StartS3 serves the bucket "backups" at 10.200.0.1:8333 until the test ends. The Secret "bucket" has its credentials.
func (s *Suite) StartS3(t *testing.T) Bucket {
	const address = "10.200.0.1"
	weed, err := testbed.SeaweedFS(t.Context())
	check(t, err)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "s3.json"),
		[]byte(`{"identities": [{"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test-key"}], "actions": ["Admin", "Read", "Write", "List"]}]}`), 0o600))
	log, err := os.Create(filepath.Join(s.Bed.Logs(), "seaweedfs.log"))
	check(t, err)
	defer log.Close()
	server := s.Bed.Command(t.Context(), weed, "server", "-dir=.", "-ip="+address, "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=64")
	server.Dir, server.Stderr = dir, log
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context has killed it

	b := Bucket("http://" + address + ":8888/buckets/backups/")
	s.Eventually(t, func() error { return b.request(http.MethodPost, "", nil) })
	s.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {name: bucket}, stringData: {credentials: "[default]\naws_access_key_id = test\naws_secret_access_key = test-key\n"}}`)
	return b
}

func (b Bucket) request(method, path string, reply any) error {
	request, err := http.NewRequest(method, string(b)+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s", method, path, response.Status)
	} else if reply != nil {
		return json.NewDecoder(response.Body).Decode(reply)
	}
	return nil
}

// List returns the names in a folder, of which a missing one has none.
func (b Bucket) List(folder string) (names []string) {
	var reply struct{ Entries []struct{ FullPath string } }
	_ = b.request(http.MethodGet, folder+"/?limit=1000", &reply)
	for _, entry := range reply.Entries {
		names = append(names, filepath.Base(entry.FullPath))
	}
	return names
}

// Delete removes a file, or a folder with all that it has.
func (b Bucket) Delete(t testing.TB, path string) {
	t.Helper()
	check(t, b.request(http.MethodDelete, path+"?recursive=true", nil))
}
