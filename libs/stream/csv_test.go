package stream_test

import (
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"bitflow.com/bitflow/libs/stream"
)

const cleanFile = "time,tags,load,bytes\n2024-02-01 09:30:00,host=a,1.234,1500\n2024-02-13 15:00:00,host=b,0.5,1234567.5\n"

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) string {
	return must(unicode.UTF16(order, bom).NewEncoder().String(cleanFile))
}

func edited(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(cleanFile) }

func withTimes(first, second string) string {
	return edited("2024-02-01 09:30:00", first, "2024-02-13 15:00:00", second)
}

// savedFiles all hold the samples of cleanFile.
var savedFiles = map[string]string{
	"clean":                  cleanFile,
	"byte order mark":        "\ufeff" + cleanFile,
	"UTF-16":                 utf16(unicode.LittleEndian, unicode.UseBOM),
	"UTF-16, big-endian":     utf16(unicode.BigEndian, unicode.UseBOM),
	"UTF-16 without a mark":  utf16(unicode.LittleEndian, unicode.IgnoreBOM),
	"CRLF":                   edited("\n", "\r\n"),
	"CR":                     edited("\n", "\r"),
	"no last line end":       strings.TrimSpace(cleanFile),
	"blank rows":             edited("\n", "\n\n  \n,,,\n"),
	"title rows":             "sep=,\nLoad report\nExported by,me\n\n" + cleanFile,
	"Markdown fence":         "```csv\n" + cleanFile + "```\n",
	"two files joined":       edited("1500\n", "1500\n\ufeffTimestamp,tags,load,bytes\n"),
	"timestamp column":       edited("time,tags", "Timestamp,Tags"),
	"padding":                edited(",", " , "),
	"trailing separators":    edited("\n", ",\n"),
	"tabs":                   edited(",", "\t"),
	"semicolons":             edited(",", ";"),
	"decimal commas":         edited(",", ";", ".", ","),
	"thousands points":       edited("1500", "1.500", "1234567.5", "1.234.567,5", ",", ";", ".", ","),
	"thousands spaces":       edited("1234567.5", "1\u202f234\u202f567,5", ",", ";", ".", ","),
	"thousands commas":       edited("1500", `"1,500"`, "1234567.5", `"1,234,567.5"`),
	"quoted decimal commas":  edited("1.234", `"1,234"`, "0.5", `"0,5"`, "1234567.5", `"1234567,5"`),
	"quoted tags":            edited("host=a", `"host=a"`),
	"everything quoted":      `"` + strings.TrimSuffix(edited(",", `","`, "\n", "\"\n\""), `"`),
	"exponents":              edited("1500", "1.5E+03"),
	"time in another column": "load,tags,time,bytes\n1.234,host=a,2024-02-01 09:30:00,1500\n0.5,host=b,2024-02-13 15:00:00,1234567.5\n",
	"RFC 3339":               withTimes("2024-02-01T09:30:00Z", "2024-02-13T17:00:00.000+02:00"),
	"short zones":            withTimes("2024-02-01 09:30 UTC", "2024-02-13 10:00:00-05"),
	"day first":              withTimes("01/02/2024 09:30", "13/02/2024 15:00"),
	"month first":            withTimes("2/1/2024 9:30 am", "2/13/2024 3:00:00 PM"),
	"dots":                   withTimes("01.02.2024 09:30:00", "13.2.2024 15:00"),
	"month names":            withTimes("1 Feb 2024 09:30", `"February 13, 2024, 3:00 PM"`),
	"Unix times":             withTimes("1706779800", "1707836400000"),
}

func TestSavedFilesReadLikeACleanOne(t *testing.T) {
	for name, file := range savedFiles {
		t.Run(name, func(t *testing.T) {
			got, err := readAll(iotest.OneByteReader(strings.NewReader(file)), stream.Dialect{})
			checkError(t, err, "")
			if diff := cmp.Diff(cleanFile, string(must(writeAll(got, stream.CSV)))); diff != "" {
				t.Errorf("samples (-want +got):\n%s", diff)
			}
		})
	}
}

func TestDialectSettlesWhatAFileCannot(t *testing.T) {
	const file = "time;a\n01/02/2024 12:00;1.234\n"
	for want, dialect := range map[string]stream.Dialect{
		"2024-02-01 12:00:00,,1234":  {DateOrder: stream.DayFirst, DecimalMark: stream.DecimalComma},
		"2024-01-02 11:00:00,,1.234": {DateOrder: stream.MonthFirst, DecimalMark: stream.DecimalPoint, Location: time.FixedZone("", 3600)},
	} {
		got := must(writeAll(must(readAll(strings.NewReader(file), dialect)), stream.CSV))
		if diff := cmp.Diff("time,tags,a\n"+want+"\n", string(got)); diff != "" {
			t.Errorf("with %+v (-want +got):\n%s", dialect, diff)
		}
	}
}

func TestMissingAndInfiniteValues(t *testing.T) {
	samples := must(readAll(strings.NewReader("time,a,b,c,d,e\n2024-01-01,NaN,,n/a,inf,-Infinity\n"), stream.Dialect{}))
	const want = "time,tags,a,b,c,d,e\n2024-01-01 00:00:00,,NaN,NaN,NaN,+Inf,-Inf\n"
	if diff := cmp.Diff(want, string(must(writeAll(samples, stream.CSV)))); diff != "" {
		t.Errorf("samples (-want +got):\n%s", diff)
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for want, file := range map[string]string{
		`line 1: expected a header with a column named "time"`:           "when,a\n2024-01-01,1\n",
		`line 2: expected a header`:                                      "\n2024-01-01,1\n" + cleanFile,
		`line 1: column 3: the name is empty`:                            edited("load", ""),
		`line 1: column 3: the name "\xb5s" is not UTF-8`:                edited("load", "\xb5s"),
		`line 2: the header has 4 fields, but this row has 5`:            edited("1.234", "1,234"),
		`line 3: the header has 4 fields, but this row has 3`:            edited(",0.5", ""),
		`line 3: column "load": "#DIV/0!" is not a number`:               edited("0.5", "#DIV/0!"),
		`line 3: column "load": "1e999" is too large`:                    edited("0.5", "1e999"),
		`line 2: column "tags": the tag "a" is not key=value`:            edited("host=a", "a"),
		`line 4: column "time": "Total" is not a time`:                   cleanFile + "Total,,1.734,0\n",
		`line 2: column "time": "2024-02-30 09:30:00" is not a time`:     edited("02-01", "02-30"),
		`line 2: column "time": "1/2/24" is not a time`:                  withTimes("1/2/24", "13/2/24"),
		`line 2: column "time": time 0024-02-01 09:30:00 is outside`:     edited("2024", "0024"),
		`line 2: column "time": "45323.4" looks like a spreadsheet's`:    withTimes("45323.4", "45335.6"),
		`line 2: column "time": "1/2/2024" may have the day or`:          withTimes("1/2/2024", "2/2/2024"),
		`line 3: column "time": "2/14/2024" has day and month in`:        withTimes("13/2/2024", "2/14/2024"),
		`line 2: column "a": "1,234" may be 1234 or 1.234`:               "time;a\n2024-01-01;1,234\n2024-01-02;7\n",
		`line 3: column "a": "2.5" is not a number in a file with a dec`: "time;a\n2024-01-01;1,5\n2024-01-02;2.5\n",
		`line 4: the line is longer than 34603008 bytes`:                 cleanFile + strings.Repeat("1", stream.MaxLineSize+1),
		`this is a gzip file`:                                            "\x1f\x8b\x08\x00",
		`this is a workbook`:                                             "PK\x03\x04",
	} {
		_, err := readAll(strings.NewReader(file), stream.Dialect{})
		checkError(t, err, want)
	}
}
