package backtest

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

// progress is standard error while a backtest runs: one line that a terminal updates, and the warnings.
type progress struct {
	samples, incidents atomic.Int64

	mu       sync.Mutex
	out      io.Writer
	terminal bool
	started  time.Time
	fraction float64
	drawn    bool
	warnings []string
}

func newProgress(out io.Writer) *progress {
	file, ok := out.(*os.File)
	terminal := ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return &progress{out: out, terminal: terminal, started: time.Now()}
}

// during shows the progress of work, and how far that came if it succeeds.
func (p *progress) during(work func() error) error {
	every := 15 * time.Second
	if p.terminal {
		every = 200 * time.Millisecond
	}
	ticker, done := time.NewTicker(every), make(chan error)
	defer ticker.Stop()
	go func() { done <- work() }()
	for {
		select {
		case <-ticker.C:
			p.draw()
		case err := <-done:
			p.erase()
			if err == nil {
				fmt.Fprintf(p.out, "Read %s in %s.\n", count(int(p.samples.Load()), "sample"), span(time.Since(p.started)))
			}
			return err
		}
	}
}

// reach says which part of the input has been read.
func (p *progress) reach(fraction float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fraction = min(fraction, 1)
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := progressLine(p.fraction, time.Since(p.started), int(p.samples.Load()), int(p.incidents.Load()))
	p.drawn = p.terminal
	if p.terminal {
		fmt.Fprint(p.out, "\r", line, "\x1b[K")
	} else {
		fmt.Fprintln(p.out, line)
	}
}

func progressLine(fraction float64, elapsed time.Duration, samples, incidents int) string {
	parts := []string{count(samples, "sample"), count(incidents, "incident")}
	if fraction == 0 {
		return "Reading: " + strings.Join(parts, ", ")
	}
	if fraction >= 0.01 && fraction < 1 && elapsed > 2*time.Second {
		parts = append(parts, "about "+span(max(time.Duration(float64(elapsed)*(1-fraction)/fraction), time.Second))+" left")
	}
	return fmt.Sprintf("Reading, %d%%: %s", int(fraction*100), strings.Join(parts, ", "))
}

func (p *progress) erase() {
	if p.drawn {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
	p.drawn = false
}

// warn shows a message, unless it has been shown.
func (p *progress) warn(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.Contains(p.warnings, message) {
		return
	}
	p.warnings = append(p.warnings, message)
	p.erase()
	fmt.Fprintln(p.out, "Warning:", show.Inert(message))
}
