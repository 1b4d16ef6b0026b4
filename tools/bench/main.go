// Command bench measures Bitflow beside its peers. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"syscall"
)

// rounds is how often each contender is measured. They take turns, so that both meet the same machine.
var rounds = flag.Int("rounds", 5, "`number` of rounds")

// A suite measures some rows of the table.
type suite struct {
	name    string
	measure func(context.Context, *report) error
}

func main() {
	log.SetFlags(log.Ltime)
	bin := flag.String("bin", "bin", "`folder` with Bitflow's programs, which also gets bench.json")
	only := flag.String("only", "", "`regex` for the suites to run: fanout, growth, match, stream, detector, function, otlp, cassandra, ndb, large")
	flag.Parse()
	if err := run(*bin, *only); err != nil {
		log.Fatal(err)
	}
}

func run(bin, only string) error {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	if *rounds < 1 {
		return errors.New("-rounds: at least one is needed")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var r report
	suites := []suite{
		{"fanout", onCluster(bin, fanout)}, {"growth", onCluster(bin, growth)}, {"match", matching}, {"stream", streams},
		{"detector", detection}, {"function", functions(bin)}, cassandraClusters.suite(bin), ndbClusters.suite(bin),
		otlp(bin, "otlp-gzip", "gzip"), otlp(bin, "otlp-plain", "none"), idleStep(bin),
	}
	if only != "" { // It needs more memory than many machines have.
		suites = append(suites, suite{"large", largeSite(bin)})
	}
	for _, s := range suites {
		if chosen.MatchString(s.name) && err == nil {
			log.Println("Measuring", s.name)
			if err = s.measure(ctx, &r); err != nil {
				err = fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return errors.Join(err, r.print(os.Stdout), r.save(bin))
}
