package sdk

import (
	"context"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/encoding/protojson"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

var regionPoll = 5 * time.Second

// region is the conversation with the coordinator. Both sides always say all that they have to say,
// so any message may be lost or repeated.
type region struct {
	// directive is nil until the coordinator has answered.
	directive watched[*pb.Directive]
	report    watched[report]
}

// report is a pb.MemberReport that can be compared.
type report struct {
	regionUID string
	followed  int64
	progress
}

// progress is the part of a report that is about one epoch.
type progress struct {
	epoch               int64
	loaded, connected   bool
	saved, wanted       int64
	problem             string
	unreadable, stalled bool
}

func (r *region) sync(ctx context.Context, g *gateway, hints *event) {
	instance, sequence := time.Now().UnixNano(), int64(0)
	for {
		var changed, hint <-chan struct{}
		reply, err := g.put(ctx, "region", func() []byte {
			var now report
			now, changed = r.report.get()
			hint = hints.next()
			sequence++
			body, _ := protojson.Marshal(&pb.MemberReport{ // Only a text that is not UTF-8 could fail.
				Instance: instance, Sequence: sequence, RegionUid: now.regionUID, DirectiveSequence: now.followed,
				Epoch: now.epoch, Loaded: now.loaded, Connected: now.connected, Saved: now.saved, Wanted: now.wanted,
				Problem: now.problem, Unreadable: now.unreadable, Stalled: now.stalled,
			})
			return body
		})
		if err != nil {
			return
		}
		directive := &pb.Directive{}
		if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(reply, directive); err != nil {
			g.log.Warn("Cannot read the coordinator's answer", zap.Error(err))
		} else {
			r.follow(directive)
		}
		select {
		case <-changed:
		case <-hint:
		case <-time.After(regionPoll):
		case <-ctx.Done():
			return
		}
	}
}

func (r *region) follow(next *pb.Directive) {
	if last, _ := r.directive.get(); next.GetRegionUid() == last.GetRegionUid() && next.GetSequence() < last.GetSequence() {
		return // from a replica that is behind
	}
	if next.GetRegionUid() != "" {
		r.report.update(func(now *report) {
			if now.regionUID != next.GetRegionUid() {
				*now = report{regionUID: next.GetRegionUid()}
			}
			now.followed = next.GetSequence()
		})
	}
	r.directive.update(func(last **pb.Directive) { *last = next })
}

// startsWork reports whether a directive lets a pod work that is idle: alone, or in an epoch that is
// new to it. No epoch is entered twice, as its streams cannot be resumed.
func (r *region) startsWork(d *pb.Directive) bool {
	now, _ := r.report.get()
	return d != nil && (d.GetRegionUid() == "" || d.GetRegionUid() == now.regionUID && d.GetEpoch().GetNumber() > now.epoch)
}

// note changes the report, unless that has moved on to another region.
func (r *region) note(regionUID string, change func(*progress)) {
	r.report.update(func(now *report) {
		if now.regionUID == regionUID {
			change(&now.progress)
		}
	})
}
