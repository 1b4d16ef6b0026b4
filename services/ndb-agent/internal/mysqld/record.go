package mysqld

import (
	"fmt"
	"sync"
	"sync/atomic"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/accounts"
)

// record is what the agent has done to the data directory. It holds no password.
type record struct {
	Scripts []script `json:"scripts,omitempty"`
	// Admitted is set once a Configure has reached every account, even if MySQL refused some.
	Admitted   bool            `json:"admitted,omitempty"`
	Configured string          `json:"configured,omitempty"`
	Accounts   accounts.Ledger `json:"accounts,omitempty"`
	// Unoptimized are tables whose reorganization has begun. Once they span all nodes, nothing else shows that a step is left.
	Unoptimized []table `json:"unoptimized,omitempty"`
}

// recordFile lets readers go on while the record is written to a slow disk.
type recordFile struct {
	volume  string
	writing sync.Mutex
	current atomic.Pointer[record]
}

func loadRecord(volume string) (*recordFile, error) {
	file, loaded := &recordFile{volume: volume}, new(record)
	file.current.Store(loaded)
	return file, agent.LoadRecord(volume, loaded)
}

func (f *recordFile) get() record { return *f.current.Load() }

// update saves a changed copy. The change may replace or append to a field, but not write into it.
func (f *recordFile) update(change func(*record)) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	next := f.get()
	change(&next)
	err := agent.SaveRecord(f.volume, next)
	if err != nil {
		return fmt.Errorf("save the volume's record: %w", err)
	}
	f.current.Store(&next)
	return nil
}
