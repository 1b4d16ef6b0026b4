// Command bundlecheck runs the Operator Framework's default validators on the OLM bundles in the folders that it is given.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/operator-framework/api/pkg/manifests"
	"github.com/operator-framework/api/pkg/validation"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: bundlecheck FOLDER...")
	}
	var failures []error
	for _, folder := range os.Args[1:] {
		failures = append(failures, check(folder))
	}
	if err := errors.Join(failures...); err != nil {
		log.Fatal(err)
	}
}

// check prints a bundle's warnings, and returns its errors.
func check(folder string) error {
	bundle, err := manifests.GetBundleFromDir(folder)
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	var failures []error
	for _, result := range validation.DefaultBundleValidators.Validate(bundle.ObjectsToValidate()...) {
		for _, warning := range result.Warnings {
			log.Printf("%s: %v", folder, warning)
		}
		for _, failure := range result.Errors {
			failures = append(failures, fmt.Errorf("%s: %w", folder, failure))
		}
	}
	return errors.Join(failures...)
}
