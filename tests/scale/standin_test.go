package scale_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// The pace of the real agent, in libs/sdk and libs/endpoint.
const (
	poll           = 5 * time.Second
	settling       = 500 * time.Millisecond
	requestTimeout = 10 * time.Second
)

// standIn makes the requests of a pod's agent, at its pace, on connections of its own and with the pod's token,
// and answers hints. It has no step: it reads no stream, and says at once that it has loaded or saved.
type standIn struct {
	pod            corev1.Pod
	gateway, token string
	client         http.Client
	outcomes       *outcomes
	// polls, lists and connected count the requests that were answered.
	polls, lists, connected atomic.Int32
}

// outcomes counts the requests of all agents by their HTTP status, which is 0 without an answer.
type outcomes struct {
	mu       sync.Mutex
	byStatus map[int]int
	examples map[int]string
}

func (o *outcomes) add(status int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byStatus[status]++; err != nil {
		o.examples[status] = err.Error()
	}
}

func (a *standIn) run(ctx context.Context) error {
	address, err := netip.ParseAddr(a.pod.Status.PodIP)
	if err != nil {
		return err
	}
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, apiv1.HintPort)))
	if err != nil {
		return err
	}
	a.client = http.Client{Transport: &http.Transport{}, Timeout: requestTimeout}
	defer a.client.CloseIdleConnections()

	var tasks sync.WaitGroup
	regionHints, listHints := make(chan struct{}, 1), make(chan struct{}, 1)
	tasks.Go(func() { a.followRegion(ctx, regionHints) })
	tasks.Go(func() { a.followList(ctx, listHints) })
	tasks.Go(func() {
		service.Pause(ctx, settling)
		a.put(ctx, "connectivity", func() []byte { return []byte(`{"connectivity": "Full"}`) })
		a.connected.Add(1)
	})
	tasks.Go(func() {
		for hint := make([]byte, 1); ; {
			if _, err := socket.Read(hint); err != nil {
				return
			}
			service.Nudge(regionHints)
			service.Nudge(listHints)
		}
	})
	<-ctx.Done()
	defer tasks.Wait()
	return socket.Close()
}

func (a *standIn) followRegion(ctx context.Context, hints <-chan struct{}) {
	report := &pb.MemberReport{Instance: time.Now().UnixNano()}
	for ctx.Err() == nil {
		reply := a.put(ctx, "region", func() []byte {
			report.Sequence++
			body, _ := protojson.Marshal(report) // numbers and a UID
			return body
		})
		directive, sent := &pb.Directive{}, proto.CloneOf(report)
		if protojson.Unmarshal(reply, directive) == nil {
			a.polls.Add(1)
			obey(report, directive)
		}
		if proto.Equal(report, sent) {
			await(ctx, hints, poll)
		}
	}
}

func obey(report *pb.MemberReport, directive *pb.Directive) {
	report.RegionUid, report.DirectiveSequence = directive.GetRegionUid(), directive.GetSequence()
	if epoch := directive.GetEpoch(); epoch != nil {
		report.Epoch, report.Loaded, report.Connected = epoch.GetNumber(), true, true
		if epoch.GetDraining() {
			report.Saved = epoch.GetCheckpoint()
		}
	}
}

// followList looks again a second after a hint, or a failure.
func (a *standIn) followList(ctx context.Context, hints <-chan struct{}) {
	for hinted := false; ctx.Err() == nil; {
		_, err := a.send(ctx, http.MethodGet, "/v1/pods/"+a.pod.Name+"/sources", nil)
		if err == nil {
			a.lists.Add(1)
		}
		pause := poll
		if err != nil || hinted {
			pause = time.Second
		}
		hinted = await(ctx, hints, pause)
	}
}

func await(ctx context.Context, hints <-chan struct{}, pause time.Duration) (hinted bool) {
	select {
	case <-hints:
		return true
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return false
}

// put repeats a report until it is accepted, or the test is over.
func (a *standIn) put(ctx context.Context, topic string, body func() []byte) []byte {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 100*time.Millisecond, 3*time.Second
	route := fmt.Sprintf("/state/job/%s/pe/%s/%s", a.pod.Labels[apiv1.LabelStep], a.pod.Name, topic)
	reply, _ := backoff.Retry(ctx, func() ([]byte, error) { return a.send(ctx, http.MethodPut, route, body()) }, // outcomes has each failure
		backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(0))
	return reply
}

func (a *standIn) send(ctx context.Context, method, route string, body []byte) (reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, a.gateway+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if method == http.MethodPut {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	response, err := a.client.Do(request)
	if err != nil {
		if ctx.Err() == nil {
			a.outcomes.add(0, err)
		}
		return nil, err
	}
	defer response.Body.Close()
	if reply, err = io.ReadAll(response.Body); err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %.300s", method, route, reply)
	}
	a.outcomes.add(response.StatusCode, err)
	return reply, err
}
