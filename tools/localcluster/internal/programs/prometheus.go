package programs

import "context"

// Debian builds Prometheus without discovery in Kubernetes, and conda-forge without promtool.
var (
	prometheus = bundle{title: "Prometheus", folder: "prometheus", names: []string{"prometheus"}, condaPackages: []string{"prometheus"}}
	promtool   = bundle{title: "promtool", folder: "promtool", names: []string{"promtool"}, debianPackages: []string{"promtool", "prometheus"}}
)

// FindPrometheus finds prometheus and promtool. It passes over a prometheus on PATH, which may be Debian's.
func FindPrometheus(ctx context.Context, progress func(message string)) (Paths, error) {
	server, err := FindPrometheusServer(ctx, progress)
	if err != nil {
		return nil, err
	}
	tool, err := findSingle(ctx, promtool, progress)
	return Paths{"prometheus": server, "promtool": tool}, err
}

// FindPrometheusServer finds prometheus alone.
func FindPrometheusServer(ctx context.Context, progress func(message string)) (string, error) {
	return findCached(ctx, prometheus, progress)
}
