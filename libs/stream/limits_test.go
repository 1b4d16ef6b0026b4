package stream_test

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/fixture"
)

func TestSamplesAtTheLimitsReadBackTheSame(t *testing.T) {
	const longestNumber = -1.2345678901234567e-6
	pairs := map[string]string{}
	for i := range 100_000 {
		pairs[strconv.Itoa(i)] = "v"
	}
	tags := stream.NewTags(pairs)
	tags = tags.With("z", strings.Repeat("v", stream.MaxTagsSize-len(tags.String()+" z=")))
	for name, header := range map[string]*stream.Header{
		"a large exporter": fixture.WideSample(100_002).Header,
		"the longest name": must(stream.NewHeader(strings.Repeat("m", stream.MaxHeaderSize-1))),
		"the most metrics": must(stream.NewHeader(slices.Repeat([]string{"m"}, stream.MaxMetrics)...)),
	} {
		want := stream.Sample{Time: time.Unix(0, 1), Tags: tags, Header: header, Values: slices.Repeat([]float64{longestNumber}, header.Len())}
		for _, format := range formats {
			got, err := readAll(bytes.NewReader(must(writeAll([]stream.Sample{want}, format))), stream.Dialect{})
			if err != nil || len(got) != 1 || got[0].Tags != tags || !got[0].Header.Equal(header) || !slices.Equal(got[0].Values, want.Values) {
				t.Errorf("%s, as %v: %d samples that differ, %v", name, format, len(got), err)
			}
		}
	}
}

func TestCSVBeyondTheLimitsIsRefused(t *testing.T) {
	for file, want := range map[string]string{
		"time,tags" + strings.Repeat(",m", stream.MaxMetrics+1):                "line 1: the header is longer than 1000000 metrics",
		"time" + strings.Repeat(";m", 2*stream.MaxMetrics):                     "line 1: the header is longer than 1000000 metrics",
		"time,tags\n2024-01-01,k=" + strings.Repeat("v", stream.MaxTagsSize-1): "the tags are longer than 1048576 bytes",
		"time,tags\n2024-01-01,=" + strings.Repeat("v", stream.MaxTagsSize-1):  "the tags are longer than 1048576 bytes",
	} {
		_, err := readAll(strings.NewReader(file), stream.Dialect{})
		checkError(t, err, want)
	}
}

func TestOneLargeHeaderLeavesNoLargeBuffers(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, format := range formats {
		small := stream.Sample{Time: time.Unix(0, 0), Tags: stream.Tags{}.With("k", strings.Repeat("v", 10_000)), Header: must(stream.NewHeader())}
		encoded := must(writeAll(append([]stream.Sample{*fixture.WideSample(50_000)}, slices.Repeat([]stream.Sample{small}, 2500)...), format))
		before := heap()
		reader, writer := stream.NewReader(bytes.NewReader(encoded)), stream.NewWriter(io.Discard, format)
		for s := new(stream.Sample); reader.Read(s) == nil; {
			checkError(t, writer.Write(s), "")
		}
		if grown := heap() - before; grown > 1<<20 {
			t.Errorf("%v: a reader and a writer hold %d bytes", format, grown)
		}
		runtime.KeepAlive([]any{reader, writer, encoded})
	}
}
