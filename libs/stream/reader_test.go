package stream_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/shareddata"
)

// readAll returns the samples before the first error, and that error unless it is the end.
func readAll(in io.Reader, dialect stream.Dialect) ([]stream.Sample, error) {
	reader := stream.NewReader(in)
	reader.Dialect = dialect
	var samples []stream.Sample
	var s stream.Sample
	for {
		if err := reader.Read(&s); errors.Is(err, io.EOF) {
			return samples, nil
		} else if err != nil {
			return samples, err
		}
		samples = append(samples, s.Clone())
	}
}

func writeAll(samples []stream.Sample, format stream.Format) ([]byte, error) {
	var out bytes.Buffer
	writer := stream.NewWriter(&out, format)
	for i := range samples {
		if err := writer.Write(&samples[i]); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

func diffSamples(want, got []stream.Sample) string {
	return cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.EquateEmpty())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func recorded(t *testing.T, name string) []byte {
	t.Helper()
	return must(os.ReadFile(shareddata.Path(t, "streams/"+name)))
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want %q", err, want)
	}
}

func TestRecordedStreams(t *testing.T) {
	for _, tc := range []struct {
		file             string
		samples, metrics int
		tags, err        string
	}{
		{file: "in_small.bin", samples: 5, metrics: 44, tags: "filter=port_1935"},
		{file: "in_small.csv", samples: 5, metrics: 44, tags: "filter=port_1935"},
		{file: "in-mini.bin", samples: 1, metrics: 2},
		{file: "example-data.csv", samples: 4, metrics: 2, tags: "sample=1"},
		{file: "broken1.bin", err: "byte 720: the stream ends inside a sample's values"},
		{file: "broken2.bin", samples: 1, metrics: 44, tags: "filter=port_1935", err: "byte 1098: the stream ends inside"},
		{file: "broken3.bin", err: "are not UTF-8"},
		{file: "only_header.bin", err: "byte 0: the stream ends inside a header"},
	} {
		t.Run(tc.file, func(t *testing.T) {
			got, err := readAll(bytes.NewReader(recorded(t, tc.file)), stream.Dialect{})
			checkError(t, err, tc.err)
			if len(got) != tc.samples {
				t.Fatalf("read %d samples, want %d", len(got), tc.samples)
			}
			if len(got) > 0 && (got[0].Header.Len() != tc.metrics || got[0].Tags.String() != tc.tags) {
				t.Errorf("first sample has %d metrics and tags %q", got[0].Header.Len(), got[0].Tags)
			}
		})
	}
}

func TestRecordedStreamsConvertByteForByte(t *testing.T) {
	files := map[stream.Format][]byte{stream.CSV: recorded(t, "in_small.csv"), stream.Binary: recorded(t, "in_small.bin")}
	for from, input := range files {
		for to, want := range files {
			got := must(writeAll(must(readAll(bytes.NewReader(input), stream.Dialect{})), to))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%v to %v (-want +got):\n%s", from, to, diff)
			}
		}
	}
}

const (
	binaryTime = "\x00\x00\x00\x00\x3b\x9a\xca\x00" // one second after the epoch
	binaryTwo  = "\x40\x00\x00\x00\x00\x00\x00\x00"
)

func TestBinary(t *testing.T) {
	for name, tc := range map[string]struct{ input, want, err string }{
		"tags are optional, and the header may change": {
			input: "timB\na\n\nX" + binaryTime + binaryTwo + "timB\ntags\nb\n\nX" + binaryTime + "z=1 a=2\n" + binaryTwo,
			want:  "time,tags,a\n1970-01-01 00:00:01,,2\ntime,tags,b\n1970-01-01 00:00:01,a=2 z=1,2\n",
		},
		"a header alone is an empty stream": {input: "timB\na\n\n"},
		"an unknown mark":                   {input: "timB\na\n\nY", err: "byte 8: found byte 0x59"},
		"a false header":                    {input: "timB\na\n\ntime,a\n", err: `byte 8: a header starts with the line "timB"`},
		"a comma in a name":                 {input: "timB\na,b\n\n", err: `metric 1: the name "a,b" has a comma`},
		"a tag without a value":             {input: "timB\ntags\n\nX" + binaryTime + "a\n", err: `the tag "a" is not key=value`},
		"an endless header":                 {input: "timB\n" + strings.Repeat("m\n", 2*stream.MaxMetrics), err: "longer than 1000000 metrics"},
		"endless names": {
			input: "timB\n" + strings.Repeat(strings.Repeat("m", 1023)+"\n", stream.MaxHeaderSize/1000),
			err:   "the header is longer than 33554432 bytes",
		},
		"endless tags": {
			input: "timB\ntags\n\nX" + binaryTime + strings.Repeat("a", stream.MaxTagsSize+1),
			err:   "byte 11: the line is longer than",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := readAll(strings.NewReader(tc.input), stream.Dialect{})
			checkError(t, err, tc.err)
			if diff := cmp.Diff(tc.want, string(must(writeAll(got, stream.CSV)))); diff != "" {
				t.Errorf("samples (-want +got):\n%s", diff)
			}
		})
	}
}

func TestALineCutByAReadErrorIsNoSample(t *testing.T) {
	lost := errors.New("connection lost")
	in := io.MultiReader(strings.NewReader("time,a\n2024-01-01 00:00:00,125\n2024-01-01 00:00:01,12"), iotest.ErrReader(lost))
	got, err := readAll(in, stream.Dialect{})

	var broken *stream.ParseError
	if len(got) != 1 || !errors.Is(err, lost) || !errors.As(err, &broken) || broken.Line != 3 || broken.Offset != 31 {
		t.Errorf("read %d samples and %#v, want 1 and the read error at line 3, byte 31", len(got), err)
	}
}

func TestASampleIsDeliveredWithoutWaitingForMore(t *testing.T) {
	want := []stream.Sample{{Time: time.Unix(1, 0), Header: must(stream.NewHeader("a")), Values: []float64{1.234}}}
	for _, format := range formats {
		in := io.MultiReader(bytes.NewReader(must(writeAll(want, format))), readerFunc(func([]byte) (int, error) {
			t.Errorf("%v: read past the sample", format)
			return 0, io.EOF
		}))
		if err := stream.NewReader(in).Read(&stream.Sample{}); err != nil {
			t.Errorf("%v: %v", format, err)
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
