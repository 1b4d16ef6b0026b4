package listing

import (
	"iter"
	"strings"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Page returns the items of a page, and whether any follow. names yields a namespace's candidates in
// order, from the given one on, and item returns the one of that name, if it is wanted.
func Page[T any](page *pb.Page, names func(namespace, from string) iter.Seq[string], item func(namespace, name string) (T, bool)) (items []T, more bool) {
	after := page.GetAfter()
	for _, namespace := range page.GetNamespaces() {
		from := max(page.GetName(), page.GetPrefix())
		if namespace < after.GetNamespace() {
			continue
		} else if after != nil && namespace == after.GetNamespace() {
			from = max(from, after.GetName()+"\x00")
		}
		for name := range names(namespace, from) {
			if !strings.HasPrefix(name, page.GetPrefix()) || page.GetName() != "" && name != page.GetName() {
				break
			}
			found, wanted := item(namespace, name)
			if !wanted {
				continue
			}
			if len(items) == int(page.GetLimit()) {
				return items, true
			}
			items = append(items, found)
		}
	}
	return items, false
}
