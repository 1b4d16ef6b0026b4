// Package multimap indexes objects by what they refer to.
package multimap

import (
	"k8s.io/apimachinery/pkg/util/sets"
)

// Sets is a set for each key, with no empty sets left behind.
type Sets[K, V comparable] map[K]sets.Set[V]

// Set adds a value to the key's set, or removes it.
func (m Sets[K, V]) Set(key K, value V, present bool) {
	switch {
	case !present:
		if m[key].Delete(value).Len() == 0 {
			delete(m, key)
		}
	case m[key] == nil:
		m[key] = sets.New(value)
	default:
		m[key].Insert(value)
	}
}
