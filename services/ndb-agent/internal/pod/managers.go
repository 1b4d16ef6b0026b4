package pod

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"bitflow.com/bitflow/libs/ndb/mgm"
)

// managers are the cluster's management nodes, as a data or SQL node reaches them.
type managers struct {
	self
	port int
	// lookup is DNS.
	lookup func(ctx context.Context, host string) ([]string, error)
	// addresses has the last one of each name.
	addresses sync.Map
}

// A view is one management node's answer.
type view struct {
	mgm.Client
	nodes mgm.Nodes
	own   mgm.Node
	err   error
}

// ask asks all at once, so that one that is gone holds up no other. It gives one view for each.
func (m *managers) ask(ctx context.Context) <-chan view {
	views := make(chan view, len(m.config.Managers))
	var asking sync.WaitGroup
	for _, name := range m.config.Managers {
		asking.Go(func() { views <- m.askOne(ctx, name) })
	}
	go func() {
		asking.Wait()
		close(views)
	}()
	return views
}

func (m *managers) askOne(ctx context.Context, name string) view {
	address, remembered, err := m.resolve(ctx, name)
	if err != nil {
		return view{err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	v := view{Client: mgm.Client{Address: net.JoinHostPort(address, strconv.Itoa(m.port))}}
	v.nodes, err = v.Status(ctx)
	if err != nil {
		return view{err: fmt.Errorf("%s does not answer", name)}
	}
	var known bool
	v.own, known = v.nodes.Find(m.id)
	switch {
	case remembered && !m.hasAddress(v.own.Address):
		// The address may have gone to a pod of another cluster, whose nodes have the same ids.
		return view{err: fmt.Errorf("%s does not resolve", name)}
	case !known:
		return view{err: fmt.Errorf("%s has no node %d", name, m.id)}
	}
	return v
}

// resolve falls back on the last address. When a cluster is deleted, its Services and so its names go first,
// and its data nodes have yet to stop through MGM.
func (m *managers) resolve(ctx context.Context, name string) (address string, remembered bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if found, err := m.lookup(ctx, name); err == nil && len(found) > 0 {
		m.addresses.Store(name, found[0])
		return found[0], false, nil
	}
	if last, ok := m.addresses.Load(name); ok {
		return last.(string), true, nil
	}
	return "", false, fmt.Errorf("%s does not resolve", name)
}

// first returns the first view in which this node has one of those statuses. A management node that has just
// started is in touch with no other node, so the fastest answer is not always the best.
func (m *managers) first(ctx context.Context, statuses ...string) (view, bool) {
	for v := range m.ask(ctx) {
		if v.err == nil && slices.Contains(statuses, v.own.Status) {
			return v, true
		}
	}
	return view{}, false
}

// admit returns the views of the management nodes that know this one. It fails until a start can succeed.
func (m *managers) admit(ctx context.Context) ([]view, error) {
	if err := m.checkName(ctx); err != nil {
		return nil, err
	}
	var views []view
	var reasons []string
	for v := range m.ask(ctx) {
		if v.err != nil {
			reasons = append(reasons, v.err.Error())
		} else {
			views = append(views, v)
		}
	}
	if len(views) == 0 {
		slices.Sort(reasons)
		return nil, waitFor("a management node that knows node %d: %s", m.id, strings.Join(reasons, ", "))
	}
	return views, nil
}
