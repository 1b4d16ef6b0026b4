// Package config makes config.ini from an Ndb. Any change of its text restarts every node at the next upgrade, so a golden test pins it.
package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/node"
)

// noGroup has a data node start outside every node group, and the others start without it.
const noGroup = 65536

// Text returns config.ini.
func Text(n *api.Ndb, status api.ConfigStatus) (string, error) {
	memory, memoryErr := MemoryOf(n.Spec.Ndbd)
	management, managementErr := lines("spec.mgmd.config", n.Spec.Mgmd.Config)
	data, dataErr := lines("spec.ndbd.config", n.Spec.Ndbd.Config)
	if err := errors.Join(memoryErr, managementErr, dataErr); err != nil {
		return "", err
	}
	var text strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&text, format, args...) }

	add("[system]\nName=%s\nConfigGenerationNumber=%d\n", n.Name, status.Generation)
	// A pod has no address in DNS until it runs.
	add("\n[tcp default]\nAllowUnresolvedHostnames=1\n")
	add("\n[ndb_mgmd default]\nDataDir=%s\nLogDestination=CONSOLE\n%s", node.DataDir, management)
	add("\n[ndbd default]\nNoOfReplicas=%d\nServerPort=%d\nDataDir=%s\nDataMemory=%d\n", n.Spec.Ndbd.Redundancy, node.DataPort, node.DataDir, memory.Data)
	if memory.Transaction > 0 {
		add("TransactionMemory=%d\n", memory.Transaction)
	}
	if memory.SharedGlobal > 0 {
		add("SharedGlobalMemory=%d\n", memory.SharedGlobal)
	}
	add("%s", data)

	managers, dataNodes := names.Managers(n), names.Data(n)
	for ordinal, id := range managers.IDs() {
		add("\n[ndb_mgmd]\nNodeId=%d\nHostName=%s\n", id, managers.Host(ordinal))
	}
	for ordinal, id := range dataNodes.IDs() {
		add("\n[ndbd]\nNodeId=%d\nHostName=%s\n", id, dataNodes.Host(ordinal))
		if ordinal >= int(status.GroupedNodes) {
			add("NodeGroup=%d\n", noGroup)
		}
	}
	add("\n[api]\nNodeId=%d\nDedicated=1\n", node.RestoreID)
	for _, set := range slices.Sorted(maps.Keys(status.Slots)) {
		for ordinal, id := range status.Slots[set] {
			if set == freeSlots {
				add("\n[api]\nNodeId=%d\n", id)
			} else {
				add("\n[mysqld]\nNodeId=%d\nHostName=%s-%d.%s\n", id, set, ordinal, names.Domain(n))
			}
		}
	}
	return text.String(), nil
}
