package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
)

const (
	full, partial, none = "Full", "Partial", "None"

	// settling is how long a change waits for more. Each report is a write to the API server, and
	// every new source is unconnected for a moment.
	settling = 500 * time.Millisecond
	// namedLinks is how many of the missing connections a report names.
	namedLinks = 3
)

type connectivity struct {
	Connectivity string `json:"connectivity"`
	Message      string `json:"message"`
}

func connectivityOf(links []*endpoint.Link) connectivity {
	var missing []string
	for _, link := range links {
		if !link.Connected() {
			missing = append(missing, fmt.Sprintf("%.200s", link.Name))
		}
	}
	if len(missing) == 0 {
		return connectivity{Connectivity: full}
	}
	c := connectivity{partial, "not connected: " + strings.Join(missing[:min(len(missing), namedLinks)], ", ")}
	if len(missing) > namedLinks {
		c.Message += fmt.Sprintf(" and %d more", len(missing)-namedLinks)
	}
	if len(missing) == len(links) {
		c.Connectivity = none
	}
	return c
}

// podReport is what the operator makes the pod's conditions of.
type podReport struct {
	connectivity
	degradation
	HandedOver bool `json:"handedOver,omitempty"`
}

// reportConnectivity sends each change until it is accepted. A retry carries what holds by then.
// The first report takes back what an earlier container of the pod has said.
func (p *process) reportConnectivity(ctx context.Context, g *gateway) {
	var accepted podReport
	damper := damper{flaps: newFlapLimiter()}
	current := func() podReport {
		latest, _ := p.degraded.get()
		return podReport{connectivityOf(p.links.All()), damper.pass(latest, time.Now()), p.handedOver.Load()}
	}
	for await(ctx, time.After(settling)) == nil {
		relinked := p.linksChanged.next()
		if last := accepted; current() != last {
			_, err := g.put(ctx, "connectivity", func() []byte {
				accepted = current()
				if accepted.HandedOver {
					p.saidHandedOver.Store(true)
				}
				body, _ := json.Marshal(accepted) // strings only
				return body
			})
			if err != nil {
				return
			}
			p.saidHandedOver.Store(accepted.HandedOver)
			if now := accepted.connectivity; now != last.connectivity {
				p.Log.Info("Connectivity", zap.String("state", now.Connectivity), zap.String("detail", now.Message))
			}
		}
		if latest, changed := p.degraded.get(); latest == accepted.degradation { // Otherwise the damper is asked again.
			select {
			case <-relinked:
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}
