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

// reportConnectivity sends each change until it is accepted. A retry carries what holds by then.
func (p *process) reportConnectivity(ctx context.Context, g *gateway) {
	var accepted connectivity
	for {
		select {
		case <-time.After(settling):
		case <-ctx.Done():
			return
		}
		changed := p.linksChanged.next()
		if connectivityOf(p.links.All()) != accepted {
			_, err := g.put(ctx, "connectivity", func() []byte {
				accepted = connectivityOf(p.links.All())
				body, _ := json.Marshal(accepted) // strings only
				return body
			})
			if err != nil {
				return
			}
			p.Log.Info("Connectivity", zap.String("state", accepted.Connectivity), zap.String("detail", accepted.Message))
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
