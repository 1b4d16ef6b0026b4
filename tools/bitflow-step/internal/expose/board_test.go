package expose_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/expose"
)

func set(t rapid.TB, board *expose.Board, second int64, tags map[string]string, metrics ...string) (refused int) {
	header, err := stream.NewHeader(metrics...)
	if err != nil {
		t.Fatal(err)
	}
	s := stream.Sample{Time: time.Unix(second, 0), Tags: stream.NewTags(tags), Header: header}
	for range metrics {
		s.Values = append(s.Values, float64(second))
	}
	return board.Set(&s, time.Unix(second, 0))
}

var comments = regexp.MustCompile(`(?m)^#.*\n`)

func page(t rapid.TB, board *expose.Board) string {
	reply := httptest.NewRecorder()
	board.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if reply.Code != http.StatusOK {
		t.Fatal(reply.Body)
	}
	return comments.ReplaceAllString(reply.Body.String(), "")
}

func TestOddNamesStayApart(t *testing.T) {
	board := expose.NewBoard()
	set(t, board, 1, nil, "disk/io", "disk-io", "disk_io", "5xx")
	set(t, board, 2, map[string]string{"a.b": "1", "a-b": `"\`, "__name__": "x", "code": "tag", "empty": ""}, "up{code=2%2C0}")
	set(t, board, 3, map[string]string{"a.b": "1"}, "same")
	set(t, board, 4, map[string]string{"a-b": "1"}, "same")
	const want = `_5xx{metric="5xx"} 1
disk_io 1
disk_io{metric="disk-io"} 1
disk_io{metric="disk/io"} 1
same{a_b="1"} 4
up{a_b="\"\\",a_b_="1",code="2,0",code_="tag",tag__name__="x"} 2
`
	if diff := cmp.Diff(want, page(t, board)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNoSampleSpoilsThePage(t *testing.T) {
	text := rapid.OneOf(rapid.StringMatching(`[^,\r\n]{1,4}`), rapid.SampledFrom([]string{"a", "a_count", "_", "le", "metric", "__name__"}))
	rapid.Check(t, func(t *rapid.T) {
		board := expose.NewBoard()
		for range 5 {
			labelled := series.Name(text.Draw(t, "base"), rapid.MapOf(text, rapid.SampledFrom([]string{"\xff", "\n", "a"})).Draw(t, "labels"))
			set(t, board, 1, rapid.MapOf(text, rapid.String()).Draw(t, "tags"), text.Draw(t, "metric"), labelled)
		}
		if page(t, board) == "" {
			t.Fatal("the page is empty")
		}
	})
}

func TestStaleSeriesGoAndMakeRoom(t *testing.T) {
	board, many := expose.NewBoard(), make([]string, expose.MaxSeries/10)
	for i := range many {
		many[i] = "m" + strconv.Itoa(i)
	}
	for host := range 10 {
		set(t, board, 1, map[string]string{"host": strings.Repeat("a", host+1)}, many...)
	}
	if refused := set(t, board, 2, map[string]string{"host": "a"}, "m0", "new"); refused != 1 {
		t.Errorf("a full board refused %d series, want 1", refused)
	}
	board.Expire(time.Unix(2, 0))
	set(t, board, 3, nil, "new")
	if got, want := page(t, board), "m0{host=\"a\"} 2\nnew 3\n"; got != want {
		t.Errorf("got %.200q, want %q", got, want)
	}
}

func TestIncidentsKeepTheirSeries(t *testing.T) {
	board := expose.NewBoard()
	show := func(id string, state incident.State) {
		sample, err := (&incident.Incident{
			ID: id, State: state, Start: time.Unix(100, 0), Tags: stream.Tags{}.With("host", "a"), Score: 0.9,
			Series: []incident.Series{{Name: "io{device=sda}", Value: 9, Low: 1, High: 2}, {Name: "load", Value: 7, Low: 3, High: 4}},
		}).Sample()
		if err != nil {
			t.Fatal(err)
		}
		board.Set(sample, time.Unix(1, 0))
	}
	const want = `bitflow_incident{device="sda",host="a",metric="io"} %d
bitflow_incident_expected_high{host="a",metric="load"} 4
bitflow_incident_expected_high{device="sda",host="a",metric="io"} 2
bitflow_incident_expected_low{host="a",metric="load"} 3
bitflow_incident_expected_low{device="sda",host="a",metric="io"} 1
bitflow_incident_score{device="sda",host="a",metric="io"} 0.9
bitflow_incident_start_timestamp_seconds{device="sda",host="a",metric="io"} 100
bitflow_incident_value{host="a",metric="load"} 7
bitflow_incident_value{device="sda",host="a",metric="io"} 9
`
	for _, id := range []string{"first", "second"} {
		for i, state := range []incident.State{incident.Opened, incident.Ongoing, incident.Closed} {
			show(id, state)
			if diff := cmp.Diff(fmt.Sprintf(want, []int{1, 1, 0}[i]), page(t, board)); diff != "" {
				t.Errorf("%s incident, %s (-want +got):\n%s", id, state, diff)
			}
		}
	}
}

func TestAnExplanationLeavesNoTwin(t *testing.T) {
	board := expose.NewBoard()
	set(t, board, 1, map[string]string{"host": "a", incident.MetricTag: "io{device=sda}"}, "anomaly", "io{device=sda}")
	set(t, board, 2, map[string]string{"host": "a"}, "anomaly", "io{device=sda}")
	const want = `anomaly{host="a"} 2
bitflow_anomaly_timestamp_seconds{device="sda",host="a",metric="io"} 1
io{device="sda",host="a"} 2
`
	if diff := cmp.Diff(want, page(t, board)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
