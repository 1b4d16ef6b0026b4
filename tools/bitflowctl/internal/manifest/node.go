package manifest

import (
	"iter"
	"regexp"
	"strconv"

	yamlv3 "go.yaml.in/yaml/v3"
)

const mergeTag = "!!merge"

// Node is a value as it is written in a file. Aliases and merges are followed. The zero Node
// stands for one that is absent, and can be read like an empty one.
type Node struct {
	doc  *document
	yaml *yamlv3.Node
}

// jsonEscape finds what JSON allows and the YAML parser does not: \/, and half of a character.
// An escaped backslash is matched only to step over it.
var jsonEscape = regexp.MustCompile(`\\(?:[\\/]|u[dD][89a-fA-F][0-9a-fA-F]{2})`)

func (d *document) parse(text []byte) (*yamlv3.Node, error) {
	if d.isJSON {
		// Stand-ins of the same length keep every position. They are never written.
		text = jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
			return []byte(map[byte]string{'\\': `\\`, '/': `//`, 'u': `\uFFFD`}[escape[1]])
		})
	}
	root := &yamlv3.Node{}
	if err := yamlv3.Unmarshal(text, root); err != nil {
		return nil, err
	}
	return root, nil
}

func (d *document) tree() (root *yamlv3.Node, err error) {
	if d.root == nil {
		d.root, err = d.parse(d.text)
	}
	return d.root, err
}

func (d *document) node(node *yamlv3.Node) Node {
	switch node.Kind {
	case yamlv3.AliasNode:
		return d.node(node.Alias)
	case yamlv3.DocumentNode:
		return d.node(node.Content[0])
	default:
		return Node{d, node}
	}
}

func (n Node) is(kind yamlv3.Kind) bool { return n.Exists() && n.yaml.Kind == kind }

// Exists reports whether the node is there.
func (n Node) Exists() bool { return n.yaml != nil }

// Anchored reports whether other places may refer to the node.
func (n Node) Anchored() bool { return n.Exists() && n.yaml.Anchor != "" }

// Place returns the file and line of a node that exists.
func (n Node) Place() string { return n.doc.place(n.doc.line + n.yaml.Line - 1) }

// Text returns a scalar's value as it was read.
func (n Node) Text() string {
	if !n.is(yamlv3.ScalarNode) {
		return ""
	}
	return n.yaml.Value
}

// Items returns the elements of a list.
func (n Node) Items() []Node {
	if !n.is(yamlv3.SequenceNode) {
		return nil
	}
	items := make([]Node, len(n.yaml.Content))
	for i, item := range n.yaml.Content {
		items[i] = n.doc.node(item)
	}
	return items
}

// Entries yields the keys and values of a map: its own, then the merged ones that they leave.
func (n Node) Entries() iter.Seq2[Node, Node] {
	return func(yield func(key, value Node) bool) {
		seen := map[string]bool{}
		for maps := []Node{n}; len(maps) > 0; maps = maps[1:] {
			if !maps[0].is(yamlv3.MappingNode) {
				continue
			}
			for pair := maps[0].yaml.Content; len(pair) >= 2; pair = pair[2:] {
				if key, value := n.doc.node(pair[0]), n.doc.node(pair[1]); key.yaml.Tag == mergeTag {
					maps = append(append(maps, value), value.Items()...)
				} else if !seen[key.Text()] {
					seen[key.Text()] = true
					if !yield(key, value) {
						return
					}
				}
			}
		}
	}
}

// Get follows a path of keys and list indexes.
func (n Node) Get(path ...string) Node {
	for _, name := range path {
		_, n = n.child(name)
	}
	return n
}

// child returns a value, and the node that starts it: its key, or in a list itself.
func (n Node) child(name string) (start, value Node) {
	if i, err := strconv.Atoi(name); err == nil && n.is(yamlv3.SequenceNode) && i >= 0 && i < len(n.yaml.Content) {
		item := n.doc.node(n.yaml.Content[i])
		return item, item
	}
	for key, value := range n.Entries() {
		if key.Text() == name {
			return key, value
		}
	}
	return Node{}, Node{}
}

// Node returns the object as it is written.
func (o *Object) Node() (Node, error) {
	root, err := o.doc.tree()
	if err != nil {
		return Node{}, err
	}
	return o.doc.node(root).Get(o.path...), nil
}

var fieldPart = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)

// Place returns the file and line of a field such as spec.ingest[1].value or, if that is not
// written, of what would hold it.
func (o *Object) Place(field string) string {
	node, err := o.Node()
	if err != nil || !node.Exists() {
		return o.doc.place(o.doc.firstLine())
	}
	nearest := node
	for _, part := range fieldPart.FindAllStringSubmatch(field, -1) {
		var start Node
		start, node = node.child(part[1] + part[2])
		if start.Exists() {
			nearest = start
		}
	}
	return nearest.Place()
}
