package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/prometheus/procfs"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
)

// The large site has 100,000 sources, 1,000 steps, 1,000 nodes and 32,000 pods, and the small one a tenth of each.
const largeTeams, smallTeams = 200, largeTeams / 10

var shrink = flag.Int("shrink", 1, "`factor` by which the suite large is made smaller: 1, 2, 4, 5, 10 or 20")

// sites are two that differ tenfold. Each has a control plane of its own, as a scheduler sees all nodes of its cluster.
type sites struct {
	large, small *site
	bin          string
}

func largeSite(bin string) func(context.Context, *report) error {
	onSite := func(teams int, measure func(context.Context, *site, *report) error) func(context.Context, *report) error {
		return onCluster(bin, func(ctx context.Context, c *cluster, r *report) error {
			s := &site{cluster: c, teams: teams / *shrink}
			if err := s.fill(ctx); err != nil {
				return err
			}
			return measure(ctx, s, r)
		}, func(config *localcluster.Config) {
			config.ServiceEnv = []string{"CONCURRENT_RECONCILE=8"} // as in the chart's preset
		})
	}
	return func(ctx context.Context, r *report) error {
		if *shrink < 1 || smallTeams%*shrink != 0 {
			return fmt.Errorf("-shrink: %d does not divide %d", *shrink, smallTeams)
		}
		return onSite(smallTeams, func(ctx context.Context, small *site, r *report) error {
			return onSite(largeTeams, func(ctx context.Context, large *site, r *report) error {
				return sites{large, small, bin}.measure(ctx, r)
			})(ctx, r)
		})(ctx, r)
	}
}

// measure prints each row as it comes, and goes on after one that fails: the sites took minutes to make.
func (both sites) measure(ctx context.Context, r *report) (failed error) {
	teams := both.large.teams
	r.note("The large site has %d sources, %d steps, %d nodes and %d pods.", teams*teamSources, teams*teamSteps, teams*teamNodes, teams*teamPods)
	parts := slices.Concat(both.changes(), both.reads(), []suite{
		{"large-resident", both.large.weigh("large-resident")},
		{"large-cold-start", both.large.restart},
		{"large-resident-restarted", both.large.weigh("large-resident-restarted")},
	})
	for _, part := range parts {
		var added report
		err := errors.Join(both.small.waitIdle(ctx), both.large.waitIdle(ctx), part.measure(ctx, &added))
		if err != nil {
			log.Printf("%s FAILED: %v", part.name, err)
			failed = errors.Join(failed, fmt.Errorf("%s: %w", part.name, err))
		}
		r.rows, r.notes = append(r.rows, added.rows...), append(r.notes, added.notes...)
		if len(added.rows) > 0 {
			failed = errors.Join(failed, added.print(os.Stderr))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return failed
}

// inRounds sums up each round's probes.
func inRounds(probes []float64, typical func([]float64) float64) (scores []float64) {
	for round := range slices.Chunk(probes, len(probes) / *rounds) {
		scores = append(scores, typical(round))
	}
	return scores
}

// weigh sets the resident memory of all services against its limit, and against the API server's.
func (s *site) weigh(name string) func(context.Context, *report) error {
	const apiServer = "kube-apiserver"
	return func(_ context.Context, r *report) error {
		now, peak, sum := map[string]float64{}, map[string]float64{}, 0.0
		for _, service := range rig.Services {
			status, err := s.statusOf(service)
			if err != nil {
				return err
			}
			now[service], peak[service] = float64(status.VmRSS), float64(status.VmHWM)
			sum += now[service]
		}
		status, err := s.statusOf(apiServer)
		if err != nil {
			return err
		}
		r.limit(name, "MiB", sum/mib, 2048)
		r.limit(name+"-vs-api-server", "MiB", sum/mib, float64(status.VmRSS)/mib)
		r.note("MiB of %s:\t%s", name, perService(now, mib))
		r.note("MiB at the peak before it:\t%s", perService(peak, mib))
		return nil
	}
}

func (c *cluster) statusOf(name string) (procfs.ProcStatus, error) {
	process, err := procfs.NewProc(c.Process(name).PID())
	if err != nil {
		return procfs.ProcStatus{}, fmt.Errorf("find %s: %w", name, err)
	}
	return process.NewStatus()
}
