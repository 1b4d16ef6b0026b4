package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/prometheus/prompb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

// Each benchmark alternates between its two sides by itself, so run them with -benchtime 1x.

const (
	interval    = 15 * time.Second
	hostMetrics = 50
)

// A host makes up metrics like those of a machine. A read of the week is of rateMetric, which compresses worst.
type host struct {
	name   string
	random *rand.Rand
	time   time.Time
	state  [hostMetrics]float64
}

const rateMetric = "m000001"

func newHosts(count int, start time.Time) (hosts []*host) {
	for i := range count {
		h := &host{name: fmt.Sprint("host-", i), random: rand.New(rand.NewPCG(uint64(i), 0)), time: start}
		for m := range h.state {
			h.state[m] = float64(h.random.IntN(1 << 20))
		}
		hosts = append(hosts, h)
	}
	return hosts
}

func (h *host) next(count int) *pb.SampleBatch {
	b := &pb.SampleBatch{Source: h.name, Tags: map[string]string{"host": h.name, "job": "node"}, Metrics: names(hostMetrics)}
	for range count {
		h.time = h.time.Add(interval)
		at := h.time
		if h.random.IntN(10) == 0 {
			at = at.Add(time.Duration(h.random.IntN(5)) * time.Millisecond)
		}
		load := 2 + math.Sin(float64(at.Unix())*2*math.Pi/day.Seconds())
		b.Times = append(b.Times, at.UnixMicro())
		for m := range h.state {
			value, jitter := h.state[m], h.random.NormFloat64()
			switch m % 10 {
			case 0, 1: // a rate, with all its digits
				value = math.Round(load*1000+jitter*100) / (interval.Seconds() + h.random.Float64()/100)
			case 2, 3: // a percentage
				value = math.Round((load*20+jitter*2)*100) / 100
			case 4, 5: // bytes of memory
				h.state[m] += math.Round(jitter * 20)
				value *= 4096
			case 6: // a counter
				h.state[m] += math.Round(load*100 + jitter*10)
			default: // flat, with a rare step
				if h.random.IntN(2000) == 0 {
					h.state[m]++
				}
			}
			b.Values = append(b.Values, value)
		}
	}
	return b
}

func (f *fixture) serve() pb.HistoryServiceClient {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(f.t, err)
	server := grpc.NewServer()
	pb.RegisterHistoryServiceServer(server, f.Store)
	go func() { _ = server.Serve(listener) }()
	f.t.Cleanup(server.Stop)
	connection, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(f.t, err)
	f.t.Cleanup(func() { connection.Close() })
	return pb.NewHistoryServiceClient(connection)
}

type prometheus struct {
	*servers.Server
	client *http.Client
}

func startPrometheus(b *testing.B) prometheus {
	return prometheus{servers.StartPrometheus(b, "{}"), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000, DisableCompression: true}}}
}

func remoteWrite(b *testing.B, batch *pb.SampleBatch) []byte {
	var request prompb.WriteRequest
	for m, metric := range batch.Metrics {
		series := prompb.TimeSeries{Labels: []prompb.Label{{Name: "__name__", Value: metric}, {Name: "host", Value: batch.Source}, {Name: "job", Value: "node"}}}
		for row, at := range batch.Times {
			series.Samples = append(series.Samples, prompb.Sample{Timestamp: at / 1000, Value: batch.Values[row*hostMetrics+m]})
		}
		request.Timeseries = append(request.Timeseries, series)
	}
	data, err := request.Marshal()
	check(b, err)
	return snappy.Encode(nil, data)
}

func bodyOf(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= 300 {
		return nil, fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, err
}

func (p prometheus) write(body []byte) error {
	return errorOf(bodyOf(p.client.Post("http://"+p.Address+"/api/v1/write", "application/x-protobuf", bytes.NewReader(body))))
}

func (p prometheus) get(b *testing.B, path string) []byte {
	body, err := bodyOf(p.client.Get("http://" + p.Address + path))
	check(b, err)
	return body
}

func (p prometheus) metric(b *testing.B, name string) float64 {
	value, err := strconv.ParseFloat(string(regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindSubmatch(p.get(b, "/metrics"))[1]), 64)
	check(b, err)
	return value
}

func bytesIn(b *testing.B, dir string) (total float64) {
	check(b, filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += float64(info.Size())
		}
		return err
	}))
	return total
}

// alternate gives the median of what each side has measured, in seconds.
func alternate(rounds int, sides ...func() time.Duration) (medians []float64) {
	taken := make([][]time.Duration, len(sides))
	for range rounds {
		for i, side := range sides {
			taken[i] = append(taken[i], side())
		}
	}
	for _, all := range taken {
		slices.Sort(all)
		medians = append(medians, all[rounds/2].Seconds())
	}
	return medians
}

func timed(job func()) time.Duration {
	start := time.Now()
	job()
	return time.Since(start)
}

// send has a sender for each request of a wave, up to a limit. Prometheus refuses samples that lag an hour behind others.
func send[T any](b *testing.B, waves [][]T, senders int, one func(T) error) {
	for _, wave := range waves {
		var group errgroup.Group
		group.SetLimit(senders)
		for _, request := range wave {
			group.Go(func() error { return one(request) })
		}
		check(b, group.Wait())
	}
}

// The first wave, in which Prometheus creates its series, is not timed. The store's time includes sealing everything.
func BenchmarkIngest(b *testing.B) {
	for _, shape := range []struct {
		name                           string
		hosts, samples, waves, senders int
	}{{"live", 200, 1, 80, 200}, {"replay", 200, 200, 3, 4}} {
		b.Run(shape.name, func(b *testing.B) {
			hosts := newHosts(shape.hosts, time.Now().Add(-3*time.Hour).Truncate(time.Second))
			ours, theirs := make([][]*pb.StoreRequest, 1+shape.waves), make([][][]byte, 1+shape.waves)
			for wave := range ours {
				for _, h := range hosts {
					batch := h.next([]int{1, shape.samples}[min(wave, 1)])
					ours[wave], theirs[wave] = append(ours[wave], request("ns", batch)), append(theirs[wave], remoteWrite(b, batch))
				}
			}
			seconds := alternate(3, func() time.Duration {
				f := folder(b).open(b, Config{Retention: 15 * day})
				client := f.serve()
				store := func(r *pb.StoreRequest) error { return errorOf(client.Store(b.Context(), r)) }
				go func() { _ = f.Run(b.Context()) }()
				send(b, ours[:1], shape.senders, store)
				return timed(func() {
					send(b, ours[1:], shape.senders, store)
					f.elapsed.Add(int64(2 * maxLogAge))
					f.wake <- struct{}{}
					c, _ := f.current()
					await(b, "the sealing", func() bool {
						return len(c.manifest.Load().where(func(s segment) bool { return s.State != sealed })) == 0
					})
				})
			}, func() time.Duration {
				p := startPrometheus(b)
				defer p.Kill()
				send(b, theirs[:1], shape.senders, p.write)
				return timed(func() { send(b, theirs[1:], shape.senders, p.write) })
			})
			values := float64(shape.hosts * shape.samples * shape.waves * hostMetrics)
			b.ReportMetric(values/seconds[0], "values/s")
			b.ReportMetric(values/seconds[1], "prometheus-values/s")
			b.ReportMetric(seconds[1]/seconds[0], "rate-ratio")
		})
	}
}

// The store's clock follows the samples, so it has the segments of a week that it has lived through.
func BenchmarkWeek(b *testing.B) {
	const hostCount, samples, waves, width = 4, 120, 7 * 48, 1000
	start := time.Now().Add(-7 * day).Truncate(time.Second)
	f, p, hosts := folder(b).open(b, Config{Retention: 15 * day}), startPrometheus(b), newHosts(hostCount, start)
	for range waves {
		var batches []any
		for _, h := range hosts {
			batch := h.next(samples)
			batches = append(batches, batch)
			check(b, p.write(remoteWrite(b, batch)))
		}
		f.put(batches...)
		f.pass(samples * interval)
	}
	// Prometheus tells of no queue of compactions, so it counts as done after some seconds without one.
	compactions, since := 0.0, time.Now()
	await(b, "Prometheus's compactions", func() bool {
		time.Sleep(200 * time.Millisecond)
		if count := p.metric(b, "prometheus_tsdb_compactions_total"); count != compactions || p.metric(b, "prometheus_tsdb_compaction_populating_block") > 0 {
			compactions, since = count, time.Now()
		}
		return time.Since(since) > 4*time.Second
	})

	b.Run("bytes", func(b *testing.B) {
		var flags struct{ Data map[string]string }
		check(b, json.Unmarshal(p.get(b, "/api/v1/status/flags"), &flags))
		blocks, err := filepath.Glob(filepath.Join(flags.Data["storage.tsdb.path"], "*", "meta.json"))
		check(b, err)
		var inBlocks, blockBytes float64
		for _, path := range blocks {
			var meta struct{ Stats struct{ NumSamples float64 } }
			text, err := os.ReadFile(path)
			check(b, errors.Join(err, json.Unmarshal(text, &meta)))
			inBlocks, blockBytes = inBlocks+meta.Stats.NumSamples, blockBytes+bytesIn(b, filepath.Dir(path))
		}
		const values = hostCount * samples * waves * hostMetrics
		if inBlocks < 0.95*values || inBlocks > values {
			b.Fatalf("Prometheus's blocks have %.0f of %d values", inBlocks, values)
		}
		ours, theirs := bytesIn(b, f.config.Dir)/values, blockBytes/inBlocks
		b.ReportMetric(ours, "B/value")
		b.ReportMetric(theirs, "prometheus-B/value")
		b.ReportMetric(ours/theirs, "bytes-ratio")
	})

	// Prometheus has less to do: it gives only the highest of each stretch, and its answer is not parsed.
	b.Run("read", func(b *testing.B) {
		client, step := f.serve(), (7 * day / width).Truncate(time.Second)
		query := "/api/v1/query_range?" + url.Values{
			"query": {fmt.Sprintf(`max_over_time(%s{host="host-0"}[%s])`, rateMetric, step)}, "step": {step.String()},
			"start": {fmt.Sprint(start.Add(step).Unix())}, "end": {fmt.Sprint(start.Add(7 * day).Unix())},
		}.Encode()
		request := &pb.ReadSamplesRequest{Namespace: "ns", Source: "host-0", Metrics: []string{rateMetric}, Since: timestamppb.New(start), Width: width}
		seconds := alternate(201, func() time.Duration {
			return timed(func() {
				response, err := client.ReadSamples(b.Context(), request)
				if err != nil || len(response.GetHistory().GetSeries()[0].GetTrace().GetTimes()) != 2*width {
					b.Fatal("the store's answer is incomplete: ", err)
				}
			})
		}, func() time.Duration {
			return timed(func() {
				if body := p.get(b, query); bytes.Count(body, []byte("[")) < width {
					b.Fatalf("Prometheus answers %s", body)
				}
			})
		})
		b.ReportMetric(1000*seconds[0], "ms")
		b.ReportMetric(1000*seconds[1], "prometheus-ms")
		b.ReportMetric(seconds[0]/seconds[1], "time-ratio")
	})
}

// Each incident arrives twice, in two segments: open, and then closed.
func BenchmarkListADay(b *testing.B) {
	const waves, each = 4, 25
	const stretch = day / waves
	lister := func(days int) func() time.Duration {
		f := folder(b).open(b, Config{IncidentRetention: 365 * day})
		var opened []any
		for wave := range days * waves {
			for _, record := range opened {
				i := record.(*pb.Incident)
				i.Open, i.Revision = false, 2
			}
			records := opened
			opened = nil
			for n := range each {
				i, start := detailed(fmt.Sprint(wave, "-", n)), time.Duration(wave)*stretch+time.Duration(n)*stretch/each
				for _, series := range i.Series {
					series.Trace = nil
				}
				i.Start, i.End, i.Open, i.Revision = timestamppb.New(epoch.Add(start)), timestamppb.New(epoch.Add(start+5*time.Minute)), true, 1
				opened = append(opened, i)
			}
			f.put(append(records, opened...)...)
			f.pass(stretch)
		}
		client := f.serve()
		request := &pb.FindIncidentsRequest{Namespaces: []string{"ns"}, Since: timestamppb.New(f.config.Now().Add(-day)), Limit: 1000}
		return func() time.Duration {
			return timed(func() {
				page, err := client.FindIncidents(b.Context(), request)
				if err != nil || len(page.GetIncidents()) != waves*each {
					b.Fatalf("%d incidents, %v", len(page.GetIncidents()), err)
				}
			})
		}
	}
	seconds := alternate(501, lister(18), lister(180))
	b.ReportMetric(1000*seconds[0], "ms")
	b.ReportMetric(1000*seconds[1], "tenfold-ms")
	b.ReportMetric(seconds[1]/seconds[0], "time-ratio")
}
