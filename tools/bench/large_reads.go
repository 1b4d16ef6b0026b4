package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"time"

	"bitflow.com/bitflow/libs/operator/worklist"
	"bitflow.com/bitflow/tests/rig"
)

const (
	readsPerRound = 7
	pageSize      = 100
)

// reads time what a user waits for, in both sites by turns.
func (both sites) reads() []suite {
	read := func(name string, goal target, do func(context.Context, *site) error) suite {
		timed := func(s *site) contender {
			return func(ctx context.Context) (float64, error) {
				time.Sleep(probePause)
				began := time.Now()
				err := do(ctx, s)
				return time.Since(began).Seconds() * 1000, err
			}
		}
		return suite{name, func(ctx context.Context, r *report) error {
			scores, err := alternate(ctx, readsPerRound**rounds, timed(both.large), timed(both.small))
			if err == nil {
				r.compare(name, "ms", goal, inRounds(scores[0], median), inRounds(scores[1], median))
			}
			return err
		}}
	}
	return []suite{
		read("large-get-page", atMost(1.5), func(ctx context.Context, s *site) error {
			return both.ctl(ctx, s, "\ncollector-", pageSize, "get", "sources", "--limit", fmt.Sprint(pageSize))
		}),
		read("large-dashboard", atMost(1.5), openDashboard),
		read("large-search", target{}, func(ctx context.Context, s *site) error {
			return both.ctl(ctx, s, kind("detect", 0), 1, "graph", "--search", "team="+teamName(0))
		}),
		read("large-explain-source", atMost(1.5), func(ctx context.Context, s *site) error {
			return both.ctl(ctx, s, kind("detect", 0), 1, "explain", "--source", s.source(0, 0, virtual).Name)
		}),
		read("large-explain-step", atMost(1.5), func(ctx context.Context, s *site) error {
			return both.ctl(ctx, s, "sources pass", 4, "explain", kind("detect", 0))
		}),
		read("large-explain-pod", atMost(1.5), func(ctx context.Context, s *site) error {
			return both.ctl(ctx, s, nodeName(0), 1, "explain", kind("detect", 0), s.source(0, 0, virtual).Name)
		}),
	}
}

// ctl runs bitflowctl, which has to print a text at least that often: an empty answer would be a fast one.
func (both sites) ctl(ctx context.Context, s *site, text string, times int, args ...string) error {
	out, err := exec.CommandContext(ctx, filepath.Join(both.bin, "bitflowctl"), append(args, "--kubeconfig", s.Kubeconfig())...).CombinedOutput()
	if found := bytes.Count(out, []byte(text)); err == nil && found < times {
		err = fmt.Errorf("it printed %q %d times, not %d", text, found, times)
	}
	if err != nil {
		return fmt.Errorf("bitflowctl %v: %w: %.500s", args, err, out)
	}
	return nil
}

// openDashboard asks for what web/src/main.tsx and Overview.tsx do, in their order.
func openDashboard(_ context.Context, s *site) error {
	get := func(route string) error {
		if status, body := rig.Get(s.GatewayURL() + route); status != http.StatusOK {
			return fmt.Errorf("GET %s: %d %.500s", route, status, body)
		}
		return nil
	}
	_ = get("/v1/incidents?limit=1") // Without the history this fails, and the dashboard shows the pipelines.
	return errors.Join(get("/v1/graph?maxSteps=100"),
		worklist.Parallel([]string{"/v1/regions", "/v1/databases", "/v1/workflows", "/v1/functions", "/v1/nodes?limit=50"}, get))
}
