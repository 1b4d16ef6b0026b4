package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var kinds = map[string]Kind{
	"system": system, "tcp": tcp, "ndbd": Data, "db": Data, "ndb_mgmd": Management, "mgm": Management, "mysqld": API, "api": API,
}

// Parse refuses what the real server would.
func Parse(ini string) (*Config, error) {
	p := parser{config: &Config{Text: ini, defaults: map[Kind]Section{}}, opened: map[Kind]bool{}}
	for kind, known := range parameters {
		section := Section{Kind: kind, Values: map[string]string{}}
		for _, parameter := range known {
			if parameter.fallback != "" {
				section.Values[parameter.name], _ = parameter.canonical(parameter.fallback)
			}
		}
		p.config.defaults[kind] = section
	}
	for i, line := range strings.Split(ini, "\n") {
		if err := p.read(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("at line %d: %w", i+1, err)
		}
	}
	slices.SortFunc(p.config.Nodes, func(a, b Section) int { return a.ID() - b.ID() })
	if err := p.config.check(); err != nil {
		return nil, err
	}
	return p.config, nil
}

type parser struct {
	config  *Config
	section Section
	// given has the parameters that the current section has set.
	given map[string]bool
	// opened has the kinds whose default section has been seen.
	opened map[Kind]bool
}

func (p *parser) read(line string) error {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimSpace(line)
	switch {
	case line == "" || line[0] == ';':
		return nil
	case line[0] == '[' && strings.HasSuffix(line, "]"):
		return p.open(strings.ToLower(line[1 : len(line)-1]))
	}
	at := strings.IndexAny(line, "=:")
	if at < 0 || p.given == nil {
		return fmt.Errorf("could not parse name-value pair in config file: %q", line)
	}
	name := strings.TrimSpace(line[:at])
	parameter, known := lookUp(p.section.Kind, name)
	if !known {
		return fmt.Errorf("[%s] Unknown parameter: %s", p.section.Kind, name)
	}
	if p.given[parameter.name] {
		return fmt.Errorf("[%s] Parameter %s specified twice", p.section.Kind, name)
	}
	value, err := parameter.canonical(strings.TrimSpace(line[at+1:]))
	p.section.Values[parameter.name], p.given[parameter.name] = value, true
	return err
}

func (p *parser) open(title string) error {
	name, isDefault := strings.CutSuffix(title, " default")
	kind, known := kinds[name]
	if !known || kind == tcp && !isDefault {
		return fmt.Errorf("invalid section name [%s]", title)
	}
	p.section, p.given = p.config.defaults[kind], map[string]bool{}
	if isDefault || kind == system {
		if p.opened[kind] {
			return fmt.Errorf("[%s] is specified twice", title)
		}
		p.opened[kind] = true
		return nil
	}
	// As in the real server, defaults reach only the nodes that follow them.
	p.section.Values = maps.Clone(p.section.Values)
	p.config.Nodes = append(p.config.Nodes, p.section)
	return nil
}

func (c *Config) check() error {
	for _, kind := range []Kind{Management, Data, API} {
		if len(c.Of(kind)) == 0 {
			return fmt.Errorf("at least one %s node should be defined in config file", kind)
		}
	}
	for i, node := range c.Nodes {
		switch {
		case node.ID() == 0:
			return errors.New("a node has no NodeId, which the stand-in does not make up")
		case i > 0 && node.ID() == c.Nodes[i-1].ID():
			return fmt.Errorf("duplicate nodeid %d", node.ID())
		case node.Kind == Data && node.ID() > 144:
			return fmt.Errorf("too large nodeid %d for a data node: the largest is 144", node.ID())
		case node.Kind == Data && node.Number("NoOfReplicas") != c.Replicas():
			return errors.New("NoOfReplicas must be the same for all data nodes")
		}
	}
	sizes := map[int]int{}
	for _, group := range c.Groups() {
		sizes[group]++
	}
	for group := range max(len(sizes), 1) {
		if sizes[group] != c.Replicas() {
			return fmt.Errorf("nodegroup %d has %d members, NoOfReplicas=%d", group, sizes[group], c.Replicas())
		}
	}
	if count := len(c.Of(Data)); count%c.Replicas() != 0 {
		return fmt.Errorf("invalid no of nodes (%d) wrt NoOfReplicas (%d)", count, c.Replicas())
	}
	return nil
}

// AllowsUnresolved reports whether the nodes' names may be missing from DNS.
func (c *Config) AllowsUnresolved() bool {
	return c.defaults[tcp].Number("AllowUnresolvedHostnames") == 1
}
