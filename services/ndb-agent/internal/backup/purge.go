package backup

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
)

func purge(ctx context.Context, s store, id uint32) error {
	have, err := readContents(ctx, s)
	if err != nil {
		return err
	}
	if other, ok := have.otherID(id); ok {
		slog.Info("Leaving the backup, as it is another one of the same name", "folder", s.String(), "id", other)
		return nil
	}
	// The manifests go first, so that what an interrupted purge leaves does not pass for a backup.
	var names []string
	for _, m := range have.manifests {
		names = append(names, m.name())
	}
	// Files go by the id in their names: those of an upload that failed, or is under way, are in no manifest.
	ours := regexp.MustCompile(fmt.Sprintf(`^node-\d+/BACKUP-%d[.-]`, id))
	for name := range have.sizes {
		if ours.MatchString(name) || have.lists(name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		err := s.remove(ctx, name)
		if err != nil {
			return err
		}
	}
	return nil
}

func (c contents) lists(name string) bool {
	for _, m := range c.manifests {
		for _, f := range m.Files {
			if m.nameOf(f) == name {
				return true
			}
		}
	}
	return false
}
