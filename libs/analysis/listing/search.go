package listing

import (
	"slices"
	"strings"
)

// HasAll reports whether the name of an object, which is in lower case, has all the needles of a search.
func HasAll(needles []string, name string) bool {
	return !slices.ContainsFunc(needles, func(needle string) bool { return !strings.Contains(name, needle) })
}
