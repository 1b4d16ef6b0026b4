package coordinator

import (
	"context"
	"maps"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/coordinator/internal/region"
)

const (
	// silence is more than two of an agent's polls.
	silence = 12 * time.Second
	// retention outlasts any request that is still on its way.
	retention = 5 * time.Minute
)

// reports holds the latest report of each pod in a region. They need no store, as agents repeat them.
type reports struct {
	started time.Time

	mu    sync.Mutex
	byPod map[types.UID]heard
}

type heard struct {
	report *pb.MemberReport
	at     time.Time
}

func newReports() *reports { return &reports{started: time.Now(), byPod: map[types.UID]heard{}} }

// take keeps a report unless it is late, and reports whether it has any news.
func (r *reports) take(pod types.UID, report *pb.MemberReport) (news bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	held := r.byPod[pod]
	silent := time.Since(held.at) > silence
	if !region.Supersedes(report, held.report, silent) {
		return false
	}
	r.byPod[pod] = heard{report, time.Now()}
	repeated := proto.CloneOf(report)
	repeated.Sequence = held.report.GetSequence()
	return silent || !proto.Equal(repeated, held.report)
}

func (r *reports) of(pod types.UID) (report *pb.MemberReport, silent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	held, ok := r.byPod[pod]
	if !ok {
		held.at = r.started
	}
	return held.report, time.Since(held.at) > silence
}

func (r *reports) expire(ctx context.Context) error {
	for ticks := time.Tick(retention); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
		r.mu.Lock()
		maps.DeleteFunc(r.byPod, func(_ types.UID, held heard) bool { return time.Since(held.at) > retention })
		r.mu.Unlock()
	}
}
