package mgmd

import (
	"maps"
	"slices"

	"bitflow.com/bitflow/tests/ndb/standin/journal"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

func (s *session) startBackup(a arguments) string {
	const header = "start backup reply"
	id, prepared, err := s.prepareBackup(a.number("backupid"))
	finish := func(err error) error {
		if err == nil {
			err = prepared.Commit()
		}
		journal.Print(s.Journal, "backup", "id", id, "result", result(err))
		return err
	}
	if completed := a["completed"]; err == nil && (completed == "0" || completed == "1") {
		go func() { _ = finish(nil) }()
	} else {
		err = finish(err)
	}
	if err != nil || a["completed"] == "0" {
		return reply(header, "result", result(err))
	}
	return reply(header, "result", "Ok", "id", id)
}

// prepareBackup takes the next free id if it is given 0.
func (s *session) prepareBackup(id int) (int, link.Prepared, error) {
	states, addresses := s.surveyAll()
	started := link.Having(link.Started, states, addresses)
	versions, last := map[string]bool{}, 0
	for node := range started {
		versions[states[node].Version], last = true, max(last, states[node].Cluster.LastBackup)
	}
	if id == 0 {
		id = last + 1
	}
	switch {
	case len(started) == 0:
		return id, nil, link.NoDataNodes
	case len(versions) > 1:
		return id, nil, link.BackupInUpgrade
	}
	prepared, err := link.Prepare(started, link.Request{Op: link.Backup, Backup: id, Nodes: slices.Sorted(maps.Keys(started))})
	return id, prepared, err
}
