package node

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
)

// Blocks are 127.B.0.0/16. The low ones are left to the machine's own uses.
const (
	firstBlock = 16
	blockCount = 255 - firstBlock
	// The last byte skips 0 and 255, which some programs take for network addresses.
	hostsPerRow  = 254
	hostsInBlock = 256 * hostsPerRow
)

// An addressPool hands out loopback addresses, each once. The zero value is ready to use.
type addressPool struct {
	mu    sync.Mutex
	locks []net.Listener
	block byte
	left  int
}

func (p *addressPool) next() (netip.Addr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.left == 0 {
		if err := p.lockBlock(); err != nil {
			return netip.Addr{}, err
		}
	}
	n := hostsInBlock - p.left
	p.left--
	return netip.AddrFrom4([4]byte{127, p.block, byte(n / hostsPerRow), byte(1 + n%hostsPerRow)}), nil
}

// claimBlock keeps other clusters off a block by holding an abstract socket named after it. Such
// a name has the same scope as the addresses, the network namespace, and is freed when we die.
func (p *addressPool) lockBlock() error {
	var err error
	// In random order, so that an address left over from an earlier run rarely meets a new pod.
	for _, i := range rand.Perm(blockCount) {
		var lock net.Listener
		if lock, err = net.Listen("unix", fmt.Sprintf("@bitflow-local/127.%d.0.0", firstBlock+i)); err == nil {
			p.locks = append(p.locks, lock)
			p.block, p.left = byte(firstBlock+i), hostsInBlock
			return nil
		}
	}
	return errors.Join(errors.New("no block of loopback addresses is free"), err)
}

func (p *addressPool) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, lock := range p.locks {
		_ = lock.Close()
	}
	p.locks, p.left = nil, 0
}
