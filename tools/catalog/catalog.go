// Package catalog lists Bitflow's services. The Makefile, the images, the chart, the kustomize
// components, the alerts and the local cluster all follow from it.
package catalog

import (
	_ "embed"
	"slices"

	"sigs.k8s.io/yaml"
)

// Service has its program in services/NAME, and its RBAC rules there in rules.tpl.
type Service struct {
	Name string `json:"name"`
	// Analysis is set if it takes the flags of package analysis.
	Analysis bool `json:"analysis"`
	// Called is set if those services call it, at the addresses in their flag -NAME.
	Called bool `json:"called"`
	// Leaderless is set if all its replicas work alike, so that a missing leader is no alert.
	Leaderless bool `json:"leaderless"`
	// Single is set if it has one replica, which stops before the next one starts.
	Single bool `json:"single"`

	// Switch makes it optional. It gives the chart's value SWITCH.enabled, a kustomize component
	// and the local cluster's flag --SWITCH. About says what turning that on does.
	Switch string `json:"switch"`
	About  string `json:"about"`
	// Standard turns the switch on in the OLM bundle, which has none, and by default in the local cluster.
	Standard bool `json:"standard"`
	// Local does so only in the local cluster.
	Local bool `json:"local"`
	// Database is set if it manages one, and so needs no other product. Its switch then also names a folder of
	// deploy/crds, a kustomize base, an OLM bundle, the Lease bitflow-SWITCH and the program bitflow-SWITCH-agent.
	Database bool `json:"database"`
}

// List is some of the services.
type List []Service

//go:embed services.yaml
var file []byte

// All is every service.
var All = func() (all List) {
	if err := yaml.UnmarshalStrict(file, &all); err != nil {
		panic("tools/catalog/services.yaml: " + err.Error())
	}
	return all
}()

// Where returns the services of which something holds.
func (l List) Where(holds func(Service) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(s Service) bool { return !holds(s) })
}

// Optional returns the services that have a switch.
func (l List) Optional() List { return l.Where(func(s Service) bool { return s.Switch != "" }) }

// Databases returns the services that manage one.
func (l List) Databases() List { return l.Where(func(s Service) bool { return s.Database }) }

// Core returns the others.
func (l List) Core() List { return l.Where(func(s Service) bool { return !s.Database }) }

// With returns the services that run if these switches are on.
func (l List) With(switches ...string) List {
	return l.Where(func(s Service) bool { return s.Switch == "" || slices.Contains(switches, s.Switch) })
}

// Names returns their names.
func (l List) Names() (names []string) {
	for _, s := range l {
		names = append(names, s.Name)
	}
	return names
}

// Switches returns their switches.
func (l List) Switches() (switches []string) {
	for _, s := range l.Optional() {
		switches = append(switches, s.Switch)
	}
	return slices.Compact(switches)
}

// Program is the name of its binary and of its image.
func (s Service) Program() string { return "bitflow-" + s.Name }
