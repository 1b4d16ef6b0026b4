package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/operator/naming"
)

const (
	// freeSlots is no StatefulSet's name.
	freeSlots      = "api"
	spareSlots     = 2
	keptGeneration = 10
)

// Next returns the status of the config.ini that a spec asks for, which is the present one unless that would differ. So many data
// nodes are known to be in a group. hasPods is asked about the SQL nodes of a group that is no longer in the spec.
func Next(n *api.Ndb, grouped int32, hasPods func(set string) bool) (api.ConfigStatus, error) {
	present := n.Status.Config
	if same, err := withSlots(n, present.Slots); err == nil && same.Hash == present.Hash {
		return present, nil
	}
	// Every node restarts anyway, so the ids of the groups that are gone can be freed now.
	kept := maps.Clone(present.Slots)
	maps.DeleteFunc(kept, func(set string, _ []int32) bool {
		return set != freeSlots && !hasPods(set) && !slices.ContainsFunc(names.Servers(n), func(s names.Set) bool { return s.Name == set })
	})
	next, err := withSlots(n, kept)
	next.Generation, next.GroupedNodes = present.Generation+1, cmp.Or(max(present.GroupedNodes, grouped), n.Spec.Ndbd.Nodes)
	if present.Generation > 0 {
		next.Earlier = append([]api.ConfigGeneration{present.ConfigGeneration}, present.Earlier[:min(len(present.Earlier), keptGeneration-1)]...)
	}
	return next, err
}

// Current returns the generations that have what the present one has.
func Current(status api.ConfigStatus) []int64 {
	same := []int64{status.Generation}
	for _, earlier := range status.Earlier {
		if earlier.Hash == status.Hash {
			same = append(same, earlier.Generation)
		}
	}
	return same
}

// withSlots returns a status with just its slots and its hash. Which nodes have a group is left out of that, as it needs no restart.
func withSlots(n *api.Ndb, kept map[string][]int32) (status api.ConfigStatus, err error) {
	status.Slots, err = allocate(n, kept)
	if err != nil {
		return status, err
	}
	text, err := Text(n, status)
	status.Hash = naming.Hash(text)
	return status, err
}

// allocate never takes an id from an SQL node, which may still be using it.
func allocate(n *api.Ndb, kept map[string][]int32) (map[string][]int32, error) {
	slots, programs := map[string][]int32{}, int(*n.Spec.FreeAPISlots)
	maps.Copy(slots, kept)
	slots[freeSlots] = slots[freeSlots][:min(len(slots[freeSlots]), programs)]
	used := slices.Concat(slices.Collect(maps.Values(slots))...)
	var free []int32
	for id := int32(node.FirstAPIID); id <= node.LastID; id++ {
		if !slices.Contains(used, id) {
			free = append(free, id)
		}
	}
	grow := func(set string, size int) bool {
		missing := max(size-len(slots[set]), 0)
		taken := min(missing, len(free))
		slots[set], free = slices.Concat(slots[set], free[:taken]), free[taken:]
		return taken == missing
	}

	fits := true
	var spared []names.Set
	for _, set := range names.Servers(n) {
		if set.Size() > max(len(slots[set.Name]), int(set.MaxReplicas)) {
			spared = append(spared, set)
		}
		fits = grow(set.Name, max(set.Size(), int(set.MaxReplicas))) && fits
	}
	if !grow(freeSlots, programs) || !fits {
		return nil, fmt.Errorf("spec.mysqld: SQL nodes and freeAPISlots share %d node ids, of which %d are reserved, and the spec needs more", node.LastID-node.FirstAPIID+1, len(used))
	}
	for _, set := range spared {
		grow(set.Name, set.Size()+spareSlots)
	}
	maps.DeleteFunc(slots, func(_ string, ids []int32) bool { return len(ids) == 0 })
	return slots, nil
}
