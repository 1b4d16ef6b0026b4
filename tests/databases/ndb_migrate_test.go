package databases

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

func TestTheNdbsThatMigrateMakesAreAccepted(t *testing.T) {
	files, err := filepath.Glob("../../tools/bitflowctl/internal/migrate/testdata/ndb/*.migrated")
	if err != nil || len(files) == 0 {
		t.Fatalf("found %v: %v", files, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			s := newSpace(t)
			text, err := os.ReadFile(file)
			s.check(err)
			object := s.object("Ndb/")
			s.check(yaml.Unmarshal(text[bytes.LastIndex(text, []byte("---\n")):], object))
			object.SetNamespace(s.namespace)
			s.check(shared.Client.Create(t.Context(), object, client.FieldValidation("Strict")))
			// The manager has then made config.ini and the pods' templates of it.
			s.await("Ndb/"+object.GetName(), readiness, "^Starting: waiting for .*-mgmd-")
		})
	}
}
