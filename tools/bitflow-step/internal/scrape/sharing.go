package scrape

import (
	"runtime"
	"sync"
	"weak"
)

// layouts keeps thousands of targets from each having its own copy of the same names.
type layouts struct {
	// byShape has a weak pointer to each layout that a target uses.
	byShape sync.Map
	names   namePool
}

func (all *layouts) of(p page, shape uint64, o *Options) (*layout, error) {
	if known, ok := all.byShape.Load(shape); ok {
		if l := known.(weak.Pointer[layout]).Value(); l != nil {
			return l, nil
		}
	}
	l, err := newLayout(p, shape, o, &all.names)
	if err != nil {
		return nil, err
	}
	pointer := weak.Make(l)
	all.byShape.Store(shape, pointer)
	runtime.AddCleanup(l, func(shape uint64) { all.byShape.CompareAndDelete(shape, pointer) }, shape)
	return l, nil
}

// namePool is for targets whose series are only mostly the same, such as the node_exporters of different hosts.
type namePool struct {
	mu    sync.Mutex
	names map[string]string
	bytes int
}

// poolBytes is when the pool starts afresh, to let go of names that are no longer used.
const poolBytes = 2 << 20

// share returns the name, in memory that others may use too.
func (p *namePool) share(name string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if shared, ok := p.names[name]; ok {
		return shared
	}
	if p.names == nil || p.bytes > poolBytes {
		p.names, p.bytes = map[string]string{}, 0
	}
	p.names[name], p.bytes = name, p.bytes+len(name)
	return name
}
