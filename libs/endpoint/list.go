package endpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"go.uber.org/zap"
)

const maxListSize = 16 << 20

var (
	pollInterval = time.Second
	// hintedPollInterval is longer, as the poll then only makes up for hints that are lost.
	hintedPollInterval = 5 * time.Second
	errNestedList      = errors.New("a source list cannot name another list")
)

// Following is how source lists are followed. Each field is optional.
type Following struct {
	// Hint returns a channel that is closed when a list may next have changed.
	Hint func() <-chan struct{}
	// Skip names the sources that are read in another way.
	Skip func(source string) bool
	// Changed hears of a source before it is read from a new address, and once it is no longer read.
	// Calls about different sources may overlap.
	Changed func(Origin, Change)
	// Listed hears of each list that an input has fetched, before that is acted on.
	Listed func(input int, list List)
	// Admit waits until a source of a list may be read, and fails only when ctx ends. done is called
	// after the last sample from that address has been handled.
	Admit func(ctx context.Context, source Origin) (done func(), err error)
}

// Change is what happens to a source of a list.
type Change int

// The changes.
const (
	Added Change = iota + 1
	Moved
	Removed
)

// followList reads whatever the source list names, until ctx ends.
func (in input) followList(ctx context.Context) {
	f := follower{list: in, open: map[string]*listed{}}
	defer func() {
		for _, source := range f.open {
			source.close()
		}
		f.readers.Wait()
	}()

	failing, hinted := false, false
	for {
		pause, hint := pollInterval, (<-chan struct{})(nil)
		if in.opts.Hint != nil {
			hint = in.opts.Hint()
		}
		list, err := fetchList(ctx, in.Endpoint)
		if err == nil {
			f.update(ctx, list)
		} else if !failing && ctx.Err() == nil {
			// Unknown is not empty: the sources are most likely still there.
			in.opts.Log.Warn("Cannot fetch the source list, keeping the last one", zap.Error(err))
		}
		// A hint can overtake the change on its way to the replica that answers, so a second look follows soon.
		failing = err != nil
		if hint != nil && !failing && !hinted {
			pause = hintedPollInterval
		}
		select {
		case <-time.After(pause):
			hinted = false
		case <-hint:
			hinted = true
		case <-ctx.Done():
			return
		}
	}
}

// List is a source list.
type List struct {
	Sources  []Entry
	Sharding `json:"sharding"`
}

// Sharding is a pod's place among those that divide a step's sources. Only the gateway's list for agents has it,
// and only if there are several.
type Sharding struct {
	// Shard is counted from 0. From Shards on it is surplus.
	Shard, Shards int
	// Peers names the pods of all shards, surplus ones included.
	Peers []string
}

// Entry is a source of a list. In a bare list it has no name. Without a URL, its producer is missing.
type Entry struct {
	Name, URL string
	// Labels are only on the list that takes the pod's token.
	Labels map[string]string
}

func (e Entry) key() string {
	if e.Name != "" {
		return e.Name
	}
	return e.URL
}

// FetchList returns what a source list names now.
func FetchList(ctx context.Context, list Endpoint) ([]Entry, error) {
	fetched, err := fetchList(ctx, list)
	return fetched.Sources, err
}

func fetchList(ctx context.Context, list Endpoint) (List, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	response, err := get(ctx, sharedTransport, list, Operator{})
	if err != nil {
		return List{}, err
	}
	defer response.Body.Close()

	fetched, isList := decodeList(io.LimitReader(response.Body, maxListSize))
	switch status := response.StatusCode; {
	// A 404 with any other body comes from something that is not the gateway, such as a proxy.
	case isList && (status == http.StatusOK || status == http.StatusNotFound && len(fetched.Sources) == 0):
		return fetched, nil
	case status != http.StatusOK:
		return List{}, fmt.Errorf("the server answered %s", response.Status)
	default:
		return List{}, fmt.Errorf("the reply is not a JSON array of URLs of at most %d bytes", maxListSize)
	}
}

// decodeList reads a bare array of URLs, or the gateway's list for agents, which has names too.
func decodeList(r io.Reader) (list List, ok bool) {
	var text json.RawMessage
	if json.NewDecoder(r).Decode(&text) != nil {
		return List{}, false
	}
	var named List
	if json.Unmarshal(text, &named) == nil {
		return named, named.Sources != nil
	}
	var urls []string
	if json.Unmarshal(text, &urls) != nil {
		return List{}, false
	}
	for _, url := range urls {
		list.Sources = append(list.Sources, Entry{URL: url})
	}
	return list, true
}
