package executing_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/match"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/rig"
)

// A producer is a step's output, which holds what its consumer has not taken. It sends a series of its own.
type producer struct {
	name string
	out  *endpoint.Output
	// first is where in the endless series it starts.
	first int
	sent  atomic.Int64
}

func newProducer(t *testing.T, s *rig.Space, number int) *producer {
	t.Helper()
	p := &producer{name: fmt.Sprint("host-", number), first: 1000 * number}
	var address string
	rig.Eventually(t, func() error { // another connection may borrow the port meanwhile
		free, err := net.Listen("tcp", "127.0.0.1:0")
		rig.Must(t, err)
		address = free.Addr().String()
		rig.Must(t, free.Close())
		e, err := endpoint.ParseOutput("listen://" + address)
		rig.Must(t, err)
		p.out, err = endpoint.Open(t.Context(), e, endpoint.Options{})
		return err
	})
	t.Cleanup(func() { _ = p.out.Close(t.Context()) })
	sourceAt(s, p.name, "tcp://"+address)
	return p
}

func (p *producer) rows(from, to int) []string {
	part := rows(p.first+from, p.first+to)
	for i, row := range part {
		part[i] = strings.Replace(row, ",,", ",host="+p.name+",", 1)
	}
	return part
}

func (p *producer) sendNext(t *testing.T) error {
	var sample stream.Sample
	next := int(p.sent.Load())
	if err := stream.NewReader(strings.NewReader(header + "\n" + p.rows(next, next+1)[0] + "\n")).Read(&sample); err != nil {
		return err
	}
	defer p.sent.Add(1)
	return p.out.Write(t.Context(), &sample)
}

func shardsKeepTheirModels(t *testing.T, s *rig.Space) {
	s.Node("a", 16)
	s.Claim("state", corev1.ReadWriteMany)
	sink := newCollector(t)
	var producers []*producer
	var stopped atomic.Bool
	var sending sync.WaitGroup
	t.Cleanup(sending.Wait)
	shardsUsed := map[int]bool{}
	for number := range 20 {
		p := newProducer(t, s, number)
		producers, shardsUsed[match.ShardOf(p.name, 5)] = append(producers, p), true
		sending.Go(func() {
			for !stopped.Load() && p.sendNext(t) == nil { // A sample that is not sent shows below.
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	rig.Must(t, rig.Equal("shards that get a source", 5, len(shardsUsed)))
	s.Step("detect", "0", "", `{type: all-to-one, shards: 2, agent: true, checkpoint: {claimName: state}, `+bundled("detect", "--out", sink.url())+`}`)

	runsWith := func(shards int) []corev1.Pod {
		t.Helper()
		rig.Eventually(t, func() error {
			status, err := s.Status("detect")
			return errors.Join(err, rig.Equal("status.shards", int32(shards), status.Shards),
				rig.Equal("status.selector", apiv1.LabelStep+"=detect", status.Selector),
				rig.Equal("connectivity", &apiv1.ConnectivityCounts{Full: int32(shards)}, status.Connectivity))
		})
		goals := map[*producer]int64{}
		for _, p := range producers {
			goals[p] = p.sent.Load() + 200
		}
		for p, goal := range goals {
			rig.Eventually(t, func() error { return rig.Equal(p.name+" goes on", true, p.sent.Load() >= goal) })
		}
		return s.WaitPods(shards, "detect")
	}
	scale := func(shards int) []corev1.Pod {
		t.Helper()
		_, err := s.RunKubectl("", "scale", "--namespace", s.Name, "bitflow-steps/detect", fmt.Sprint("--replicas=", shards))
		rig.Must(t, err)
		return runsWith(shards)
	}
	first := runsWith(2)
	scale(5)
	scale(3)
	stopped.Store(true)
	rig.Must(t, s.Kept(first))

	sending.Wait()
	var all []string
	for _, p := range producers {
		all = append(all, p.rows(0, int(p.sent.Load()))...)
	}
	want, got := scores(t, s, all), sink.wait(t, len(all))
	slices.Sort(want)
	slices.Sort(got)
	rig.Must(t, rig.Equal("scores", want, got))
	last := producers[0].rows(200, 400)
	if slices.Equal(scores(t, s, producers[0].rows(0, 400))[200:], scores(t, s, last)) {
		t.Error("a detector without its state gives the same scores, so this test shows nothing")
	}
	var restarts []int32
	for _, life := range s.History.Lives(s.Name) {
		restarts = append(restarts, life.Status.ContainerStatuses[0].RestartCount)
	}
	rig.Must(t, rig.Equal("restarts of each pod that there has been", make([]int32, 5), restarts))

	response, err := http.Get(s.GatewayURL() + "/v1/pods/" + first[0].Name + "/sources?locate=true")
	rig.Must(t, err)
	rig.Must(t, response.Body.Close(), rig.Equal("the answer to a request for the key without a token", http.StatusUnauthorized, response.StatusCode))
}
