package executing_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/shareddata"
)

// read asks the demo's gateway.
func (d *demo) read(route string, reply proto.Message) error {
	gateway, err := os.ReadFile(filepath.Join(d.dir, "gateway-url"))
	if err != nil {
		return err
	}
	status, body := rig.Get(strings.TrimSpace(string(gateway)) + route)
	if status != http.StatusOK {
		return fmt.Errorf("%s: %d %s", route, status, body)
	}
	return protojson.Unmarshal([]byte(body), reply)
}

// kept returns how many series of a metric a source has in the history, and how many points in all.
func (d *demo) kept(source, query string) (series, points int, err error) {
	reply := new(pb.GetSourceHistoryResponse)
	err = d.read("/v1/sources/"+source+"/history?width=4000&"+query, reply)
	for _, s := range reply.GetHistory().GetSeries() {
		series, points = series+1, points+len(s.GetTrace().GetTimes())
	}
	return series, points, err
}

// replayedRows is as many as a reply has without being thinned.
const replayedRows = 4000

// serversStart returns a folder with the first two weeks of two real servers.
func serversStart(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"server-01.csv", "server-09.csv"} {
		text, err := os.ReadFile(filepath.Join(shareddata.Path(t, "asd"), name))
		rig.Must(t, err)
		rig.Must(t, os.WriteFile(filepath.Join(dir, name), bytes.Join(bytes.SplitAfter(text, []byte("\n"))[:1+replayedRows], nil), 0o600))
	}
	return dir
}

func TestTheDemoKeepsAHistory(t *testing.T) {
	dir := t.TempDir()
	var ids []string
	replays := func(t *testing.T) {
		data, began := serversStart(t), time.Now()
		d := startDemo(t, dir, "--data", data)
		d.waitFor(`Found \d+ anomalies in 8000 samples of 2 series`)
		files, _ := filepath.Glob(filepath.Join(data, "*.csv"))
		opened := 0
		for _, file := range files {
			out, err := exec.Command(filepath.Join(filepath.Dir(d.Path), "bitflow-step"), "detect", "--emit", "incidents", "--in", file).Output()
			rig.Must(t, err)
			opened += strings.Count(string(out), "incident_state=opened")
		}

		list := new(pb.ListIncidentsResponse)
		rig.Eventually(t, func() error {
			err := d.read("/v1/incidents?limit=1000", list)
			old := slices.ContainsFunc(list.GetIncidents(), func(i *pb.Incident) bool { return i.GetRevision() < began.UnixMicro() })
			return errors.Join(err, rig.Equal("incidents, against detect on each file alone", opened, len(list.GetIncidents())), rig.Equal("whether any is from an earlier run", false, old))
		})
		var now []string
		for _, i := range list.GetIncidents() {
			now = append(now, i.GetId())
		}
		if ids != nil {
			rig.Must(t, rig.Equal("the ids", ids, now))
		}
		ids = now
		rig.Eventually(t, func() error {
			one := new(pb.GetIncidentResponse)
			if err := d.read("/v1/incidents/"+ids[len(ids)/2], one); err != nil {
				return err
			}
			i := one.GetIncident()
			if course := i.GetSeries()[0].GetTrace(); i.GetOpen() || i.GetStep() != "detect" || len(i.GetSilencers()) == 0 || len(course.GetHighs()) <= 100 {
				return fmt.Errorf("an incident is %v", i)
			}
			return nil
		})

		table, err := exec.Command("sh", "-c", d.waitFor(`Look around: +(.*) get .*`)[1]+" get bitflow-sources -o jsonpath='{.items[*].metadata.name}'").Output()
		sources := strings.Fields(string(table))
		rig.Must(t, err, rig.Equal("sources", 5, len(sources)))
		for _, source := range sources {
			rig.Eventually(t, func() error {
				want := 1
				if strings.HasSuffix(source, ".merged") {
					want = 2
				}
				series, points, err := d.kept(source, "metric=m19")
				return errors.Join(err, rig.Equal("the series of "+source, want, series), rig.Equal("their points", want*replayedRows, points))
			})
		}
	}
	t.Run("of recorded series and their incidents", replays)
	t.Run("once, after a restart", replays)
	t.Run("of an exporter", func(t *testing.T) {
		d := startDemo(t, dir, "--scrape", new(standInExporter).serve(t), "--interval", "100ms")
		source := d.waitFor(`node-detect\S* +\S+ +(output\S+)`)[1]
		rig.Eventually(t, func() error {
			_, points, err := d.kept(source, "metric="+standInSeries)
			return errors.Join(err, rig.Equal("whether it has 10 points", true, points >= 10))
		})
	})
}
