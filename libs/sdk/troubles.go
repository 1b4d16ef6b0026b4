package sdk

import (
	"fmt"
	"time"
)

const (
	troublePoll = time.Second
	// lossShown is how long a step is degraded after it has last dropped a sample.
	lossShown = 5 * time.Minute
)

// watchTroubles makes the step degraded for what the SDK itself sees go wrong, for as long as the session lasts.
func (s *session) watchTroubles() {
	for await(s.ctx, time.After(troublePoll)) == nil {
		s.SetDegraded("DroppingSamples", s.process.lossOfSamples())
		s.SetDegraded("UnreadableSource", s.process.unreadableSources())
		s.SetDegraded("CheckpointFailing", s.process.failingCheckpoints())
		s.SetDegraded("ModelsLost", s.handover.lostModels())
	}
}

func (p *process) lossOfSamples() string {
	out := p.out.Load()
	if out == nil {
		return ""
	}
	stats := out.Stats()
	if time.Since(stats.LastLoss.At) > lossShown {
		return ""
	}
	return fmt.Sprintf("%s has dropped %d samples, the last because %s", p.output, stats.Dropped, stats.LastLoss.Reason)
}

func (p *process) unreadableSources() (message string) {
	count := 0
	for _, link := range p.links.All() {
		if problem := link.Problem(); problem != nil {
			if count++; count == 1 {
				message = fmt.Sprintf("source %.200s cannot be read: %.400s", link.Name, problem)
			}
		}
	}
	if count > 1 {
		message += fmt.Sprintf(" (and %d more)", count-1)
	}
	return message
}

func (p *process) failingCheckpoints() string {
	if failure := p.saveFailure.Load(); failure != nil {
		return fmt.Sprintf("its state cannot be saved: %v", *failure)
	}
	return ""
}
