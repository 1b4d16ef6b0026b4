// Package config reads config.ini as strictly as ndb_mgmd does, and encodes it as clients fetch it.
package config

import (
	"slices"
	"strconv"
)

// A Kind is a type of section. Those of nodes are spelt as the MGM protocol spells them.
type Kind string

// The kinds of node.
const (
	Data       Kind = "NDB"
	Management Kind = "MGM"
	API        Kind = "API"

	system Kind = "SYSTEM"
	tcp    Kind = "TCP"
)

// NoGroup is the NodeGroup of a data node that is to be added online.
const NoGroup = 65536

// A Section has its own values and the defaults, by the parameters' usual spelling.
type Section struct {
	Kind   Kind
	Values map[string]string
}

// Number returns a number, size or flag, and 0 if it is not set.
func (s Section) Number(name string) int {
	n, _ := strconv.Atoi(s.Values[name])
	return n
}

// ID returns the id of a node.
func (s Section) ID() int { return s.Number("NodeId") }

// Fixed returns the values that a data node can change only by wiping its files.
func (s Section) Fixed() map[string]string {
	fixed := map[string]string{}
	for _, p := range parameters[s.Kind] {
		if p.initial {
			fixed[p.name] = s.Values[p.name]
		}
	}
	return fixed
}

// A Config is a valid config.ini.
type Config struct {
	Text string
	// Nodes are in order of id.
	Nodes    []Section
	defaults map[Kind]Section
}

// Generation returns ConfigGenerationNumber.
func (c *Config) Generation() int { return c.defaults[system].Number("ConfigGenerationNumber") }

// Replicas returns NoOfReplicas.
func (c *Config) Replicas() int { return c.Of(Data)[0].Number("NoOfReplicas") }

// Node returns a section without a kind if there is no such node.
func (c *Config) Node(id int) Section {
	for _, node := range c.Nodes {
		if node.ID() == id {
			return node
		}
	}
	return Section{}
}

// Of returns the nodes of one kind.
func (c *Config) Of(kind Kind) []Section {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(node Section) bool { return node.Kind != kind })
}

// Groups returns the group of each data node that gets one when the cluster first starts.
func (c *Config) Groups() map[int]int {
	groups, sizes := map[int]int{}, map[int]int{}
	for _, node := range c.Of(Data) {
		if group := node.Number("NodeGroup"); node.Values["NodeGroup"] != "" && group != NoGroup {
			groups[node.ID()] = group
			sizes[group]++
		}
	}
	group := 0
	for _, node := range c.Of(Data) {
		if node.Values["NodeGroup"] != "" {
			continue
		}
		for sizes[group] >= c.Replicas() {
			group++
		}
		groups[node.ID()] = group
		sizes[group]++
	}
	return groups
}
