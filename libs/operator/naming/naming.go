// Package naming fits names into the lengths that Kubernetes allows. Users' clusters hold the
// results, so they can never change.
package naming

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// InstallationLease says which installation serves its namespace. It never expires, as an installation
	// that is merely down must not lose what it runs to another.
	InstallationLease = "bitflow-installation"

	// HashDigits is the length of the hash that keeps shortened names distinct.
	HashDigits = 12
)

// LabelValue turns an object's name into a label value. Distinct names stay distinct.
func LabelValue(name string) string { return Fit(name, validation.DNS1123LabelMaxLength) }

// Fit returns a name that is short enough as it is, and otherwise its start and its hash.
func Fit(name string, length int) string {
	if len(name) <= length {
		return name
	}
	return Stem(name, length) + Hash(name)
}

// Stem returns as much of a name as leaves room for a hash, and a dash.
func Stem(name string, length int) string {
	if room := length - HashDigits - 1; len(name) > room {
		name = strings.TrimRight(name[:room], ".-")
	}
	return name + "-"
}

// Hash returns what follows a Stem.
func Hash(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:HashDigits/2])
}
