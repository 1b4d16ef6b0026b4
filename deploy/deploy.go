// Package deploy holds the manifests that programs install. It is internal to Bitflow.
package deploy

import "embed"

// CRDs holds crds/*.yaml, the definitions of Bitflow's resources, and in a folder for each database those of its own.
//
//go:embed crds
var CRDs embed.FS
