package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"

	"bitflow.com/bitflow/libs/database/agent"
)

const (
	formatVersion = 1
	maxManifest   = 1 << 20
)

var (
	manifestName = regexp.MustCompile(`^node-([1-9]\d{0,2})\.json$`)
	// partFolder is where one thread of ndbmtd writes, if several do.
	partFolder = regexp.MustCompile(`^BACKUP-\d+-PART-\d+-OF-([1-9]\d{0,3})/`)
)

// A manifest describes one data node's part of a backup.
type manifest struct {
	Version int    `json:"version"`
	ID      uint32 `json:"id"`
	Node    int32  `json:"node"`
	// Nodes are all that have a part.
	Nodes []int32 `json:"nodes"`
	Files []file  `json:"files"`
}

type file struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

func (m manifest) name() string         { return fmt.Sprintf("node-%d.json", m.Node) }
func (m manifest) nameOf(f file) string { return fmt.Sprintf("node-%d/%s", m.Node, f.Path) }

// lacks returns a file that ndb_restore needs and the manifest does not have, or "".
func (m manifest) lacks() string {
	folders := []string{""}
	for _, f := range m.Files {
		if match := partFolder.FindStringSubmatch(f.Path); match != nil {
			parts, _ := strconv.Atoi(match[1]) // it is all digits
			folders = make([]string, parts)
			for i := range folders {
				folders[i] = fmt.Sprintf("BACKUP-%d-PART-%d-OF-%d", m.ID, i+1, parts)
			}
			break
		}
	}
	for _, folder := range folders {
		for _, format := range []string{"BACKUP-%d.%d.ctl", "BACKUP-%d-0.%d.Data", "BACKUP-%d.%d.log"} {
			needed := path.Join(folder, fmt.Sprintf(format, m.ID, m.Node))
			if !slices.ContainsFunc(m.Files, func(f file) bool { return f.Path == needed }) {
				return needed
			}
		}
	}
	return ""
}

// contents is what the bucket has of a backup.
type contents struct {
	sizes map[string]int64
	// manifests are in the order of their nodes.
	manifests []manifest
}

func readContents(ctx context.Context, s store) (contents, error) {
	sizes, err := s.list(ctx)
	if err != nil {
		return contents{}, err
	}
	c := contents{sizes: sizes}
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		if !manifestName.MatchString(name) {
			continue
		} else if sizes[name] > maxManifest {
			return c, agent.Refuse("%s%s is too large for a manifest", s, name)
		}
		var text bytes.Buffer
		if err := s.get(ctx, name, &text); err != nil {
			return c, err
		}
		var m manifest
		switch err := json.Unmarshal(text.Bytes(), &m); {
		case err != nil:
			return c, agent.Refuse("the backup in %s is incomplete: %s is damaged: %v", s, name, err)
		case m.Version != formatVersion:
			return c, agent.Refuse("%s%s has format version %d, and this agent reads %d", s, name, m.Version, formatVersion)
		case m.name() != name:
			return c, agent.Refuse("the backup in %s is incomplete: %s describes node %d", s, name, m.Node)
		}
		c.manifests = append(c.manifests, m)
	}
	slices.SortFunc(c.manifests, func(a, b manifest) int { return int(a.Node - b.Node) })
	return c, nil
}

func (c contents) of(node int32) (manifest, bool) {
	i := slices.IndexFunc(c.manifests, func(m manifest) bool { return m.Node == node })
	if i < 0 {
		return manifest{}, false
	}
	return c.manifests[i], true
}

// otherID returns the id of a part that is not of that backup.
func (c contents) otherID(id uint32) (uint32, bool) {
	for _, m := range c.manifests {
		if m.ID != id {
			return m.ID, true
		}
	}
	return 0, false
}

// check says what keeps the parts from being one whole backup, as far as that shows without reading its files.
func (c contents) check() error {
	first := c.manifests[0]
	for _, node := range first.Nodes {
		if _, ok := c.of(node); !ok {
			return fmt.Errorf("the part of node %d is missing, as there is no %s", node, manifest{Node: node}.name())
		}
	}
	for _, m := range c.manifests {
		switch {
		case m.ID != first.ID:
			return fmt.Errorf("node %d has a part of backup %d, and node %d of backup %d", first.Node, first.ID, m.Node, m.ID)
		case !slices.Equal(m.Nodes, first.Nodes) || !slices.Contains(m.Nodes, m.Node):
			return fmt.Errorf("%s does not agree that the nodes are %v", m.name(), first.Nodes)
		case m.lacks() != "":
			return fmt.Errorf("%s is missing from %s", m.lacks(), m.name())
		}
		for _, f := range m.Files {
			switch size, ok := c.sizes[m.nameOf(f)]; {
			case !fs.ValidPath(f.Path) || f.Path == ".":
				return fmt.Errorf("%s has the path %q, which leaves its folder", m.name(), f.Path)
			case !ok:
				return fmt.Errorf("%s is missing", m.nameOf(f))
			case size != f.Size:
				return fmt.Errorf("%s has %d bytes of %d", m.nameOf(f), size, f.Size)
			}
		}
	}
	return nil
}
