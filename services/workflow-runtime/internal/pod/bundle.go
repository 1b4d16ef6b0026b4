package pod

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"bitflow.com/bitflow/libs/workflow"
)

// readBundle reads the pod's folder, once: a change of workflow or code makes new pods.
func readBundle(dir string) (bundle workflow.Bundle, code map[string][]byte, err error) {
	data, err := os.ReadFile(filepath.Join(dir, workflow.BundleFile))
	if err != nil {
		return bundle, nil, err
	}
	if err := json.Unmarshal(data, &bundle); err != nil {
		return bundle, nil, fmt.Errorf("%s: %w", workflow.BundleFile, err)
	}
	code = map[string][]byte{}
	for name, function := range bundle.Functions {
		if code[name], err = os.ReadFile(filepath.Join(dir, workflow.CodeDir, function.Digest)); err != nil {
			return bundle, nil, fmt.Errorf("function %q: %w", name, err)
		}
		if actual := fmt.Sprintf("%x", sha256.Sum256(code[name])); actual != function.Digest {
			return bundle, nil, fmt.Errorf("function %q: the code stored as %s has the digest %s", name, function.Digest, actual)
		}
	}
	return bundle, code, nil
}
