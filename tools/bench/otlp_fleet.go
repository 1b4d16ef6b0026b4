package main

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"

	colmetricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip" // as agents and stores have it
)

const (
	fleetHosts, hostMetrics, metricPoints = 100, 100, 5
	fleetPoints                           = fleetHosts * hostMetrics * metricPoints
	// fleetSenders is how many requests are under way at a time.
	fleetSenders = 4

	oldName, newName = "system.subsystem1.usage", "usage"
)

// fleet is the hosts that send to a relay, and the store that it sends to. Both are OTLP's generated code.
type fleet struct {
	colmetricspb.UnimplementedMetricsServiceServer
	storeAddress string
	store        *grpc.Server
	conn         *grpc.ClientConn
	hosts        []*metricspb.ResourceMetrics
	collections  uint64

	expected, arrived digest
}

// digest is the same for the same points, in whatever order and batches.
type digest struct{ points, sum atomic.Uint64 }

var digestSeed = maphash.MakeSeed()

// add takes each point's resource, name, attributes, time and value. It leaves out the type, which a stream does not keep.
func (d *digest) add(resource *metricspb.ResourceMetrics, rename func(string) string) {
	hashOf := func(attributes []*commonpb.KeyValue) (sum uint64) {
		for _, a := range attributes {
			sum += maphash.Comparable(digestSeed, [2]string{a.GetKey(), a.GetValue().GetStringValue()})
		}
		return sum
	}
	type point struct {
		resource, attributes, time uint64
		name                       string
		value                      float64
	}
	host := hashOf(resource.GetResource().GetAttributes())
	for _, scope := range resource.GetScopeMetrics() {
		for _, m := range scope.GetMetrics() {
			if name := rename(m.GetName()); name != "" {
				for _, p := range pointsOf(m) {
					d.sum.Add(maphash.Comparable(digestSeed, point{host, hashOf(p.GetAttributes()), p.GetTimeUnixNano(), name, p.GetAsDouble() + float64(p.GetAsInt())}))
					d.points.Add(1)
				}
			}
		}
	}
}

func pointsOf(m *metricspb.Metric) []*metricspb.NumberDataPoint {
	if m.GetSum() != nil {
		return m.GetSum().GetDataPoints()
	}
	return m.GetGauge().GetDataPoints()
}

// job is what both relays are to do. No name means that the metric is dropped.
func job(name string) string {
	switch {
	case strings.HasPrefix(name, "go."):
		return ""
	case name == oldName:
		return newName
	}
	return name
}

func newFleet(ctx context.Context, relayAddress, compression string) (_ *fleet, err error) {
	calls := []grpc.CallOption{grpc.WaitForReady(true)}
	if compression != "none" {
		calls = append(calls, grpc.UseCompressor(compression))
	}
	f := &fleet{store: grpc.NewServer()}
	if f.conn, err = grpc.NewClient("passthrough:///"+relayAddress, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(calls...)); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, f.conn.Close())
	}
	f.storeAddress = listener.Addr().String()
	colmetricspb.RegisterMetricsServiceServer(f.store, f)
	go func() { _ = f.store.Serve(listener) }() // A store that fails gets no points.
	for i := range fleetHosts {
		f.hosts = append(f.hosts, newHost(i))
	}
	return f, nil
}

func (f *fleet) close() {
	_ = f.conn.Close()
	f.store.Stop()
}

// newHost has gauges and cumulative sums by turns, of which every tenth is to be dropped.
func newHost(number int) *metricspb.ResourceMetrics {
	attribute := func(key string, value ...any) *commonpb.KeyValue {
		return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: fmt.Sprint(value...)}}}
	}
	scope := new(metricspb.ScopeMetrics)
	for i := range hostMetrics {
		var points []*metricspb.NumberDataPoint
		for device := range metricPoints {
			points = append(points, &metricspb.NumberDataPoint{Attributes: []*commonpb.KeyValue{attribute("device", "device", device), attribute("state", "used")}})
		}
		m := &metricspb.Metric{Name: fmt.Sprintf("system.subsystem%d.usage", i), Data: &metricspb.Metric_Gauge{Gauge: &metricspb.Gauge{DataPoints: points}}}
		if i%2 == 1 {
			m.Data = &metricspb.Metric_Sum{Sum: &metricspb.Sum{
				DataPoints: points, IsMonotonic: true, AggregationTemporality: metricspb.AggregationTemporality_AGGREGATION_TEMPORALITY_CUMULATIVE,
			}}
		}
		if i%10 == 0 {
			m.Name = fmt.Sprintf("go.runtime%d.count", i)
		}
		scope.Metrics = append(scope.Metrics, m)
	}
	return &metricspb.ResourceMetrics{ScopeMetrics: []*metricspb.ScopeMetrics{scope}, Resource: &resourcepb.Resource{Attributes: []*commonpb.KeyValue{
		attribute("host.name", "host-", number), attribute("service.name", "agent"), attribute("cloud.region", "north"), attribute("os.type", "linux"),
	}}}
}

// collect gives a host its next values, which are the same for each relay.
func collect(host *metricspb.ResourceMetrics, number int, collection uint64) {
	random := rand.New(rand.NewPCG(uint64(number), collection)) //nolint:gosec // It is test data.
	for _, m := range host.GetScopeMetrics()[0].GetMetrics() {
		for _, p := range pointsOf(m) {
			p.TimeUnixNano = 1.7e18 + collection*15e9 + uint64(number)*1e6
			if m.GetSum() != nil {
				p.Value = &metricspb.NumberDataPoint_AsInt{AsInt: p.GetAsInt() + random.Int64N(10_000)}
			} else {
				p.Value = &metricspb.NumberDataPoint_AsDouble{AsDouble: random.Float64()}
			}
		}
	}
}

// Export is the store.
func (f *fleet) Export(_ context.Context, request *colmetricspb.ExportMetricsServiceRequest) (*colmetricspb.ExportMetricsServiceResponse, error) {
	for _, resource := range request.GetResourceMetrics() {
		f.arrived.add(resource, func(name string) string { return name })
	}
	return new(colmetricspb.ExportMetricsServiceResponse), nil
}

// send has each host send so many collections, and checks that exactly the right points arrive. The hosts stay at most
// two collections ahead of the store, or the Collector's memory would be that of its queue.
func (f *fleet) send(ctx context.Context, collections int) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	client := colmetricspb.NewMetricsServiceClient(f.conn)
	for range collections {
		if err := f.await(ctx, fleetPoints); err != nil {
			return err
		}
		f.collections++
		var senders errgroup.Group
		senders.SetLimit(fleetSenders)
		for i, host := range f.hosts {
			senders.Go(func() error {
				collect(host, i, f.collections)
				f.expected.add(host, job)
				_, err := client.Export(ctx, &colmetricspb.ExportMetricsServiceRequest{ResourceMetrics: f.hosts[i : i+1]})
				return err
			})
		}
		if err := senders.Wait(); err != nil {
			return err
		}
	}
	if err := f.await(ctx, 0); err != nil {
		return err
	}
	if f.arrived.sum.Load() != f.expected.sum.Load() {
		return fmt.Errorf("the %d points that have arrived are not the %d that should have", f.arrived.points.Load(), f.expected.points.Load())
	}
	return nil
}

// await returns when at most so many points are missing.
func (f *fleet) await(ctx context.Context, missing uint64) error {
	for f.arrived.points.Load()+missing < f.expected.points.Load() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%d of %d points have arrived: %w", f.arrived.points.Load(), f.expected.points.Load(), ctx.Err())
		}
	}
	return nil
}
