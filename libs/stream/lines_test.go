package stream_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/stream"
)

func readAs(format stream.Format, in io.Reader, dialect stream.Dialect) (samples []stream.Sample, err error) {
	reader := stream.NewReader(in)
	reader.Format, reader.Dialect = format, dialect
	for {
		var s stream.Sample
		if err := reader.Read(&s); errors.Is(err, io.EOF) {
			return samples, nil
		} else if err != nil {
			return samples, err
		}
		samples = append(samples, s)
	}
}

const (
	noon       = "2026-01-31 12:00:00"
	noonInJSON = `"time":"2026-01-31T12:00:00Z"`
	oneObject  = `{` + noonInJSON + `,"tags":{"host":"a"},"values":{"cpu":1.5}}`
	oneRow     = noon + ",host=a,1.5\n"
	oneSample  = "time,tags,cpu\n" + oneRow
)

type lineCase struct {
	in, wantCSV, wantErr string
	dialect              stream.Dialect
}

var jsonCases = map[string]lineCase{
	"our own":                 {in: oneObject + "\n", wantCSV: oneSample},
	"as Windows saves it":     {in: "\ufeff\r\n" + oneObject + "\r\n\r\n" + oneObject, wantCSV: oneSample + oneRow},
	"an indented array":       {in: "[\n  " + strings.ReplaceAll(oneObject, ",", ",\n    ") + ",\n  " + oneObject + "\n]\n", wantCSV: oneSample + oneRow},
	"flat, with milliseconds": {in: `{"host":"a","cpu":1.5,"ts":1769860800000}`, wantCSV: oneSample},
	"Telegraf's":              {in: `{"fields":{"idle":97},"name":"cpu","tags":{"host":"a"},"timestamp":1769860800}`, wantCSV: "time,tags,idle\n" + noon + ",host=a name=cpu,97\n"},
	"nested, with all kinds": {
		in:      `{` + noonInJSON + `,"disk":{"ok":true,"free":null},"load":[1,2],"x":"+Inf","a,b":0}`,
		wantCSV: "time,tags,disk_ok,disk_free,load_0,load_1,x,a_b\n" + noon + ",,1,NaN,1,2,+Inf,0\n",
	},
	"Python's, with missing values": {
		in:      `{` + noonInJSON + `,"note":"a NaN","a":NaN,"b":-Infinity,"values":{"c":Infinity,"d":"n/a"}}`,
		wantCSV: "time,tags,a,b,c,d\n" + noon + ",note=a_NaN,NaN,-Inf,+Inf,NaN\n",
	},
	"the flags of CSV apply": {
		in:      `{"at":"31.01.2026 13:00","rack":7,"note":"x","cpu":1}`,
		dialect: stream.Dialect{TimeColumn: "at", TagColumns: "rack", IgnoreColumns: "note", Location: time.FixedZone("", 3600)},
		wantCSV: "time,tags,cpu\n" + noon + ",rack=7,1\n",
	},
	"a file needs times":      {in: `{"cpu":1}`, wantErr: "line 1: it has no time"},
	"text among the values":   {in: oneObject + "\n" + `{"values":{"cpu":"high"}}`, wantCSV: oneSample, wantErr: `line 2: key "cpu": "high" is not a number`},
	"nothing but text":        {in: `{` + noonInJSON + `,"cpu":"1.5"}`, wantErr: "has no number"},
	"a broken time":           {in: `{"time":"noon","cpu":1}`, wantErr: `key "time"`},
	"broken syntax":           {in: `{"cpu" 1}`, wantErr: "line 1: "},
	"cut short":               {in: oneObject + "\n" + oneObject[:20], wantCSV: oneSample, wantErr: "line 2: the stream ends inside an object"},
	"no object":               {in: oneObject + "\n\n12\n", wantCSV: oneSample, wantErr: `line 3: "12" is not a JSON object`},
	"nested beyond the limit": {in: strings.Repeat(`{"a":`, 100), wantErr: "nested more than 16 deep"},
}

var influxCases = map[string]lineCase{
	"our own":             {in: "bitflow,host=a cpu=1.5 1769860800000000000\n", wantCSV: oneSample},
	"as Windows saves it": {in: "\ufeff# DML\r\n\r\n bitflow,host=a cpu=1.5 1769860800000000000 \r\n", wantCSV: oneSample},
	"other precisions": {
		in:      "bitflow,host=a cpu=1.5 1769860800\nbitflow,host=a cpu=1.5 1769860800000\nbitflow,host=a cpu=1.5 1769860800000000",
		wantCSV: oneSample + oneRow + oneRow,
	},
	"every kind of field": {
		in:      `system,z=1,host=a\ b up=t,users=3i,free=4u,load\,1=-1e2,since="1 day" 1769860800` + "\n" + `system since="2 days" 1769860801`,
		wantCSV: "time,tags,up,users,free,load_1\n" + noon + ",_measurement=system host=a_b z=1,1,3,4,-100\n",
	},
	"text can be a tag":  {in: `bitflow cpu=1.5,host="a" 1769860800`, dialect: stream.Dialect{TagColumns: "host"}, wantCSV: oneSample},
	"a file needs times": {in: "cpu idle=1", wantErr: "line 1: it has no time"},
	"a broken value":     {in: "bitflow,host=a cpu=1.5 1769860800\ncpu idle=1.2.3 1", wantCSV: oneSample, wantErr: "line 2: column 10"},
	"a broken time":      {in: "cpu idle=1 99999999999999999999", wantErr: "Unix nanoseconds"},
	"CSV":                {in: oneSample, wantErr: "line 1: "},
}

func TestJSONAndLineProtocol(t *testing.T) {
	for format, cases := range map[stream.Format]map[string]lineCase{0: jsonCases, stream.Influx: influxCases} {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				samples, err := readAs(format, strings.NewReader(c.in), c.dialect)
				checkError(t, err, c.wantErr)
				if got := string(must(writeAll(samples, stream.CSV))); got != c.wantCSV {
					t.Errorf("got\n%swant\n%s", got, c.wantCSV)
				}
			})
		}
	}
}

func TestATitleInBracesIsNoJSON(t *testing.T) {
	samples, err := readAll(strings.NewReader(`{job="node"}`+"\n"+oneSample), stream.Dialect{})
	if err != nil || len(samples) != 1 {
		t.Errorf("got %v, %v", samples, err)
	}
}

func TestASampleThatArrivesWithoutATimeGetsThatOfItsArrival(t *testing.T) {
	for format, text := range map[stream.Format]string{stream.JSON: `{"cpu":1}`, stream.Influx: "host cpu=1\n"} {
		before := time.Now()
		samples, err := readAs(format, iotest.OneByteReader(strings.NewReader(text)), stream.Dialect{})
		if err != nil || len(samples) != 1 || samples[0].Time.Before(before) || samples[0].Time.After(time.Now()) {
			t.Errorf("%v: got %v, %v", format, samples, err)
		}
	}
}

func TestWhatIsWritten(t *testing.T) {
	samples := must(readAll(strings.NewReader("time,tags,a b,c\n"+noon+".5,_measurement=cpu empty= host=a,1e-9,NaN\n"), stream.Dialect{}))
	for format, want := range map[stream.Format]string{
		stream.JSON:   `{"time":"2026-01-31T12:00:00.5Z","tags":{"_measurement":"cpu","empty":"","host":"a"},"values":{"a b":1e-09,"c":"NaN"}}`,
		stream.Influx: `cpu,host=a a\ b=1e-09 1769860800500000000`,
	} {
		if got := string(must(writeAll(samples, format))); got != want+"\n" {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

// checkLineProtocol expects each sample to be refused, or to read back with all that line protocol can carry.
func checkLineProtocol(t rapid.TB, samples []stream.Sample) {
	for _, s := range samples {
		written, err := writeAll([]stream.Sample{s}, stream.Influx)
		if err != nil {
			continue
		}
		want, tags := stream.Sample{Time: s.Time}, map[string]string{}
		var names []string
		for i, name := range s.Header.Metrics() {
			if value := s.Values[i]; !math.IsNaN(value) && !math.IsInf(value, 0) {
				names, want.Values = append(names, name), append(want.Values, value)
			}
		}
		for key, value := range s.Tags.All() {
			if value != "" && (key != "_measurement" || value != "bitflow") {
				tags[key] = value
			}
		}
		want.Header, want.Tags = must(stream.NewHeader(names...)), stream.NewTags(tags)
		got, err := readAs(stream.Influx, bytes.NewReader(written), stream.Dialect{})
		if diff := diffSamples([]stream.Sample{want}, got); err != nil || diff != "" {
			t.Fatalf("%q reads back differently (-want +got): %v\n%s", written, err, diff)
		}
	}
}

func TestLineProtocolReadsBackWhatItCanCarry(t *testing.T) {
	for seed := range 500 {
		checkLineProtocol(t, anySamples.Example(seed))
	}
}

func fuzzLines(f *testing.F, format stream.Format, seeds map[string]lineCase) {
	for _, c := range seeds {
		f.Add([]byte(c.in))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		samples, err := readAs(format, bytes.NewReader(input), stream.Dialect{})
		if broken := new(stream.ParseError); err != nil && !errors.As(err, &broken) {
			t.Fatalf("error %q does not say where the stream is broken", err)
		}
		checkRoundTrip(t, samples)
		checkLineProtocol(t, samples)
	})
}

func FuzzJSON(f *testing.F)         { fuzzLines(f, stream.JSON, jsonCases) }
func FuzzLineProtocol(f *testing.F) { fuzzLines(f, stream.Influx, influxCases) }
