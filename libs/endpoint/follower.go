package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// follower keeps one reader for each entry of a source list.
type follower struct {
	list input
	open map[string]*listed
	// readers are not waited for when they are stopped: a stalled step would hold up the whole list.
	readers sync.WaitGroup
	// busy holds a channel for each source that has work under way, which is closed after the last of it.
	busy sync.Map
}

// listed is a source of a list. It keeps its link, and so its counts, when it moves.
type listed struct {
	url  string
	link *Link
	stop context.CancelFunc
	// redials is unset once the reader is to end with its connection.
	redials *atomic.Bool
}

// lastWords is how long a producer that is being deleted gets to send what it still has.
const lastWords = 30 * time.Second

// retire ends the reader, and returns how to end it at once.
func (l *listed) retire(producerStops bool) (stop context.CancelFunc) {
	l.redials.Store(false)
	if producerStops && l.link.confirms.Load() {
		time.AfterFunc(lastWords, l.stop)
	} else {
		l.stop()
	}
	return l.stop
}

func (l *listed) close() {
	l.stop()
	l.link.Include(false)
}

func (f *follower) update(ctx context.Context, list List) {
	if listed := f.list.opts.Listed; listed != nil {
		listed(f.list.position, list)
	}
	gone := f.open
	f.open = make(map[string]*listed, len(list.Sources))
	for _, e := range list.Sources {
		if skip := f.list.opts.Skip; f.open[e.key()] != nil || skip != nil && skip(e.Name) {
			continue
		}
		source := gone[e.key()]
		delete(gone, e.key())
		if source == nil || source.url != e.URL {
			source = f.start(ctx, source, e)
		}
		f.open[e.key()] = source
	}
	// While a list is empty, it stands for the input that is missing. One shard of several may well have none.
	f.list.link.Include(len(list.Sources) == 0 && len(list.Peers) <= 1)
	for key, source := range gone {
		source.close()
		f.queue(key, func() { f.announce(ctx, source, Removed) })
	}
}

// queue runs work after all earlier work on the same source. A reader that is stopped still delivers
// the samples that it holds, and the step should have those before it hears of the change.
func (f *follower) queue(key string, work func()) {
	done := make(chan struct{})
	earlier, busy := f.busy.Swap(key, done)
	f.readers.Go(func() {
		defer close(done)
		defer f.busy.CompareAndDelete(key, done)
		if busy {
			<-earlier.(chan struct{})
		}
		work()
	})
}

func (f *follower) announce(ctx context.Context, source *listed, change Change) {
	if changed := f.list.opts.Changed; changed != nil && ctx.Err() == nil {
		changed(Origin{Input: f.list.position, Source: source.link.Name}, change)
	}
}

// start reads an entry, in place of what source read if that is not nil.
func (f *follower) start(ctx context.Context, source *listed, e Entry) *listed {
	in := f.list
	in.listed = true
	var err error
	in.Endpoint, err = parseListEntry(e.URL)

	change, stopLast := Moved, func() {}
	if source == nil {
		change, source = Added, &listed{link: in.opts.Links.Add(cmp.Or(e.Name, in.String(), "invalid"), true)}
	} else {
		stopLast = source.retire(e.URL == "")
	}
	source.url, in.link = e.URL, source.link
	f.queue(e.key(), func() { f.announce(ctx, source, change) })
	reading, stop := context.WithCancel(ctx)
	redials := new(atomic.Bool)
	redials.Store(true)
	source.redials, source.stop = redials, func() {
		stopLast()
		stop()
	}
	in.disconnected = func() {
		if !redials.Load() {
			stop()
		}
	}
	in.link.SetProblem(nil)

	switch {
	case e.Name != "" && e.URL == "":
		in.opts.Log.Info("Source has no pod", zap.String("source", e.Name))
	case err != nil:
		in.opts.Log.Warn("Ignoring a source", zap.Error(err))
		in.link.SetProblem(err)
	default:
		in.opts = in.opts.about("source", in.Endpoint)
		f.queue(e.key(), func() {
			if admit := in.opts.Admit; admit != nil {
				done, err := admit(reading, Origin{Input: in.position, Source: in.link.Name})
				if err != nil {
					return
				}
				defer done()
			}
			in.opts.Log.Info("Source added")
			retry(reading, in.opts.Log, func() error {
				err := in.read(reading)
				if err != nil {
					in.link.SetProblem(err)
				}
				return err
			})
			in.opts.Log.Info("Source closed")
		})
	}
	return source
}

func parseListEntry(entry string) (Endpoint, error) {
	e, err := ParseInput(entry)
	switch {
	case err != nil:
		return e, err
	case e.Local():
		// Whoever may create a source could otherwise make any step send out the files of its pod.
		return e, fmt.Errorf("%s: a source list cannot name files or standard input", e)
	case e.scheme == schemeList:
		return e, errNestedList
	}
	return e.OfSource(os.Getenv)
}
