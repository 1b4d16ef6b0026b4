package stream_test

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/stream"
)

var formats = []stream.Format{stream.CSV, stream.Binary}

var (
	// anyText leans towards what the formats, and the spellings that we tolerate, give a meaning.
	anyText = rapid.OneOf(
		rapid.String(),
		rapid.StringOf(rapid.SampledFrom([]rune("a1 \t\r\n,;=\"`\ufeff"))),
		rapid.SampledFrom([]string{"time", "tags", "Tags", "timB", "X", "\xff"}),
	)
	anyHeader = rapid.Custom(func(t *rapid.T) *stream.Header {
		names := anyText.Filter(func(name string) bool { _, err := stream.NewHeader(name); return err == nil })
		return must(stream.NewHeader(rapid.SliceOfN(names, 0, 5).Draw(t, "metrics")...))
	})
	anyValue = rapid.OneOf(
		rapid.Float64(),
		rapid.Map(rapid.Uint64(), math.Float64frombits),
		rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 1.234}),
	)
	anySamples = rapid.Custom(func(t *rapid.T) []stream.Sample {
		headers := rapid.SampledFrom(rapid.SliceOfN(anyHeader, 1, 3).Draw(t, "headers"))
		return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) stream.Sample {
			header := headers.Draw(t, "header")
			return stream.Sample{
				Time:   time.Unix(0, rapid.Int64().Draw(t, "time")),
				Tags:   stream.NewTags(rapid.MapOfN(anyText, anyText, 0, 3).Draw(t, "tags")),
				Header: header,
				Values: rapid.SliceOfN(anyValue, header.Len(), header.Len()).Draw(t, "values"),
			}
		}), 0, 8).Draw(t, "samples")
	})
)

func checkRoundTrip(t rapid.TB, want []stream.Sample) {
	t.Helper()
	for _, format := range append(formats, stream.JSON) {
		written, err := writeAll(want, format)
		if err != nil {
			t.Fatalf("write %v: %v", format, err)
		}
		got, err := readAll(iotest.HalfReader(bytes.NewReader(written)), stream.Dialect{})
		if err != nil {
			t.Fatalf("read %q: %v", written, err)
		}
		if diff := diffSamples(want, got); diff != "" {
			t.Fatalf("%q reads back differently (-want +got):\n%s", written, diff)
		}
	}
}

func TestWhatWeWriteReadsBackTheSame(t *testing.T) {
	for seed := range 500 {
		checkRoundTrip(t, anySamples.Example(seed))
	}
}

func FuzzWriter(f *testing.F) {
	f.Add(bytes.Repeat([]byte("seed for the generators"), 100))
	f.Fuzz(rapid.MakeFuzz(func(t *rapid.T) { checkRoundTrip(t, anySamples.Draw(t, "samples")) }))
}

func FuzzReader(f *testing.F) {
	for _, file := range savedFiles {
		f.Add([]byte(file))
	}
	f.Add([]byte("timB\ntags\na\n\nX" + binaryTime + "k=v\n" + binaryTwo + "timB\nb\n\nX" + binaryTime))
	f.Fuzz(func(t *testing.T, input []byte) {
		samples, err := readAll(bytes.NewReader(input), stream.Dialect{})
		if broken := new(stream.ParseError); err != nil && !errors.As(err, &broken) {
			t.Fatalf("error %q does not say where the stream is broken", err)
		}
		checkRoundTrip(t, samples)
	})
}

func FuzzNumbersReadAsInStrconv(f *testing.F) {
	for _, seed := range []string{"0", "0.1", "5.", ".5", "-0", "999999999999999", "9007199254740993", "1234567.8901234", "1e-7"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, number string) {
		want, err := strconv.ParseFloat(number, 64)
		if err != nil {
			return
		}
		got := must(readAll(strings.NewReader("time,a\n2024-01-01 00:00:00,"+number), stream.Dialect{}))[0].Values[0]
		if math.Float64bits(got) != math.Float64bits(want) {
			t.Errorf("%q reads as %v, want %v", number, got, want)
		}
	})
}

func TestAnInvalidSampleLeavesTheStreamIntact(t *testing.T) {
	header, now := must(stream.NewHeader("a")), time.Unix(1, 0)
	good := stream.Sample{Time: now, Header: header, Values: []float64{1}}
	huge := stream.Tags{}.With("k", strings.Repeat("v", stream.MaxTagsSize))
	for _, format := range formats {
		var out bytes.Buffer
		writer := stream.NewWriter(&out, format)
		checkError(t, writer.Write(&stream.Sample{Time: now}), "no header")
		checkError(t, writer.Write(&stream.Sample{Time: now, Header: header}), "0 values for 1 metrics")
		checkError(t, writer.Write(&stream.Sample{Header: header, Values: good.Values}), "outside the years")
		checkError(t, writer.Write(&stream.Sample{Time: now, Tags: huge, Header: header, Values: good.Values}), "longer than")
		checkError(t, writer.Write(&good), "")
		if diff := diffSamples([]stream.Sample{good}, must(readAll(&out, stream.Dialect{}))); diff != "" {
			t.Errorf("%v (-want +got):\n%s", format, diff)
		}
	}
}

func TestTagsAreSortedAndWritable(t *testing.T) {
	tags := stream.NewTags(map[string]string{"z": "old", "a b": "c=d,e\nf", "a.b": ""}).With("z", "new").With("a", "1")
	if want := "a=1 a.b= a_b=c_d_e_f z=new"; tags.String() != want {
		t.Errorf("tags = %q, want %q", tags, want)
	}
	want := map[string]string{"a": "1", "a.b": "", "a_b": "c_d_e_f", "z": "new"}
	if diff := cmp.Diff(want, maps.Collect(tags.All())); diff != "" {
		t.Errorf("All (-want +got):\n%s", diff)
	}
	if value, ok := tags.Get("a b"); !ok || value != "c_d_e_f" {
		t.Errorf(`Get("a b") = %q, %v`, value, ok)
	}
}
