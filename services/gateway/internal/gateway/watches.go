package gateway

import (
	"errors"
	"net/http"
	"strings"

	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/gateway/internal/watch"
)

// newWatches serves /v1/watch, and follows the services whose changes it has to pass on.
func (g *gateway) newWatches(routes http.Handler, history string) (_ http.Handler, err error) {
	s := g.service
	inCluster, inHistory := s.Changes(), new(service.Signal) // The gateway watches the databases itself.
	for addresses, signal := range map[string]*service.Signal{
		s.Matcher: inCluster, s.PodManager: inCluster, s.Coordinator: inCluster, g.workflowManager: inCluster, history: inHistory,
	} {
		if addresses != "" {
			err = errors.Join(err, s.FollowChanges(addresses, signal))
		}
	}
	return &watch.Server{
		Routes: routes, Stopping: s.Stopping(),
		Rate: perSecond(otherCallsPerSecond / 2), // so that open pages cannot lock out bitflowctl
		Changes: func(path string) <-chan struct{} {
			if strings.HasPrefix(path, "/v1/incidents") || strings.HasSuffix(path, "/history") {
				return inHistory.Next()
			}
			return inCluster.Next()
		},
	}, err
}
