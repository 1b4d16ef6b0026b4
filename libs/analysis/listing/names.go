// Package listing is what the services share to answer users' reads: names kept in order, the pages
// that are cut from them, and the order in which trouble is shown.
package listing

import (
	"iter"

	"k8s.io/utils/third_party/forked/golang/btree"
)

const degree = 16

// Names is a sorted set. The zero value is empty.
type Names struct {
	tree *btree.BTree[string]
}

// Set adds a name, or removes it.
func (n *Names) Set(name string, present bool) {
	if n.tree == nil {
		n.tree = btree.NewOrdered[string](degree)
	}
	if present {
		n.tree.ReplaceOrInsert(name)
	} else {
		n.tree.Delete(name)
	}
}

// Len returns how many there are.
func (n Names) Len() int {
	if n.tree == nil {
		return 0
	}
	return n.tree.Len()
}

// From yields the names that are not before that one.
func (n Names) From(first string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if n.tree != nil {
			n.tree.AscendGreaterOrEqual(first, yield)
		}
	}
}

// All yields every name.
func (n Names) All() iter.Seq[string] { return n.From("") }

// Index is a sorted set for each key, with no empty sets left behind.
type Index[K comparable] map[K]Names

// Set adds a name to the key's set, or removes it.
func (x Index[K]) Set(key K, name string, present bool) {
	names := x[key]
	names.Set(name, present)
	if x[key] = names; names.Len() == 0 {
		delete(x, key)
	}
}
