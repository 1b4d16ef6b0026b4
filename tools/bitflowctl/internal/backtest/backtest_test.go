package backtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/testbin"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code exit.Code, text string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", text)
	}
	if gotCode, got := exit.Of(err); gotCode != code || !strings.Contains(got, text) {
		t.Errorf("got %d, %q; want %d, %q", gotCode, got, code, text)
	}
}

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "data")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// aboveNoise keeps the false alarms that a detector is allowed from changing the results. A later flag overrides it.
const aboveNoise = "--min-change=10"

func backtest(t *testing.T, stdin string, args ...string) (stdout, stderr string, err error) {
	var out, errs bytes.Buffer
	command := Command()
	command.SetArgs(append([]string{aboveNoise}, args...))
	command.SetIn(strings.NewReader(stdin))
	command.SetOut(&out)
	command.SetErr(&errs)
	command.SilenceErrors, command.SilenceUsage = true, true
	err = command.ExecuteContext(t.Context())
	return out.String(), errs.String(), err
}

func incidents(t *testing.T, stdin string, args ...string) []Incident {
	t.Helper()
	out, _, err := backtest(t, stdin, append(args, "-o", "json")...)
	check(t, err)
	var result Result
	check(t, json.Unmarshal([]byte(out), &result))
	return result.Incidents
}

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return start.Add(time.Duration(n) * time.Minute) }

const header = "time,tags,cpu,disk\n"

// rows returns a week of noise, to the minute. Host a's cpu jumps for ten minutes, and host b's disk for the last five.
func rows(hosts ...string) (lines []string) {
	random := rand.New(rand.NewPCG(1, 2))
	const last = 7 * 24 * 60
	for i := range last + 1 {
		for _, host := range hosts {
			cpu, disk := 20+random.Float64(), 50+random.Float64()
			if host == "a" && i >= 5000 && i < 5010 {
				cpu += 70
			} else if host == "b" && i > last-5 {
				disk += 40
			}
			lines = append(lines, fmt.Sprintf("%s,host=%s,%.2f,%.2f\n", minute(i).Format(time.DateTime), host, cpu, disk))
		}
	}
	return lines
}

func csv(lines []string) string { return header + strings.Join(lines, "") }

func TestItGivesWhatTheLiveStepDoes(t *testing.T) {
	t.Parallel()
	dir, err := testbin.Dir("bitflow-step")
	check(t, err)
	one, other := fileWith(t, csv(rows("a", "b"))), fileWith(t, csv(rows("c", "a")))
	for _, tuning := range [][]string{nil, {"--sensitivity=high", "--min-change=0", "--for=2m"}, {"--ignore=cpu"}} {
		out, err := exec.CommandContext(t.Context(), filepath.Join(dir, "bitflow-step"), append([]string{"detect", "--emit=incidents", aboveNoise, "--in", one, "--in", other}, tuning...)...).Output()
		check(t, err)
		live := map[string]Incident{}
		var sample stream.Sample
		for reader := stream.NewReader(bytes.NewReader(out)); reader.Read(&sample) == nil; {
			i, err := incident.Parse(&sample)
			check(t, err)
			live[i.ID] = Incident{Start: i.Start, End: i.Time, Tags: maps.Collect(i.Tags.All()), Metrics: (&finding{Incident: i}).metrics()}
		}
		got := incidents(t, "", append([]string{"-f", one, "-f", other}, tuning...)...)
		for i := range got {
			if got[i].File != one && got[i].File != other {
				t.Errorf("%v names no file", got[i])
			}
			got[i].File = ""
		}
		anyOrder := cmpopts.SortSlices(func(a, b Incident) bool { return fmt.Sprint(a) < fmt.Sprint(b) })
		if diff := cmp.Diff(slices.Collect(maps.Values(live)), got, anyOrder); diff != "" || len(got) == 0 {
			t.Errorf("%q gives %d incidents (-live +backtest):\n%s", tuning, len(got), diff)
		}
	}
}

func TestJSON(t *testing.T) {
	t.Parallel()
	out, _, err := backtest(t, csv(rows("b")), "-f", "-", "-o", "json")
	check(t, err)
	want := `{"incidents":[{"start":"2026-01-07T23:56:00Z","end":"2026-01-08T00:00:00Z","tags":{"host":"b"},"metrics":["disk"]}]}`
	if got := strings.Join(strings.Fields(out), ""); got != want {
		t.Errorf("an incident that is still open: %s", got)
	}
	if out, _, _ = backtest(t, csv(rows("c")), "-f", "-", "-o", "json"); strings.Join(strings.Fields(out), "") != `{"incidents":[]}` {
		t.Errorf("no incidents: %s", out)
	}
	if out, _, _ = backtest(t, strings.ReplaceAll(csv(rows("b")), "host=b", ""), "-f", "-", "-o", "json"); !strings.Contains(out, `"tags": {}`) {
		t.Errorf("no tags: %s", out)
	}
}

func TestTable(t *testing.T) {
	t.Parallel()
	out, progress, err := backtest(t, strings.ReplaceAll(csv(rows("a", "b", "c")), "host=a", "host=a\x1b[2J"), "-f", "-", "--time-zone", "Asia/Tokyo")
	check(t, err)
	want := regexp.MustCompile(`^START \(Asia/Tokyo\) +DURATION +SOURCE +FIRST SERIES +MORE SERIES
2026-01-04 11:20:00 +\d+m +host=a�\[2J +cpu was 9[\d.]+, where [\d.]+ to [\d.]+ was expected +0
2026-01-07 23:56:00 +4m, still open +host=b +disk was .* 0

SOURCE +SERIES +SAMPLES +PERIOD +INCIDENTS +ALERTS PER WEEK
host=a�\[2J +2 +10,081 +7d +1 +1.0
host=b .* 1.0
host=c .* 0

2 incidents in 7d, from 3 sources: 2.0 alerts per week.
$`)
	if !want.MatchString(out) || !strings.Contains(progress, "Read 30,243 samples in ") || strings.ContainsAny(progress, "\r\x1b") || strings.Contains(progress, "Warning") {
		t.Errorf("got\n%s\n%s", out, progress)
	}
	if out, _, _ = backtest(t, strings.ReplaceAll(csv(rows("b")), "host=b", ""), "-f", "-"); !regexp.MustCompile(`DURATION +FIRST SERIES`).MatchString(out) {
		t.Errorf("a file without tags needs no column for the source:\n%s", out)
	}
}

func TestEveryFormOfAFileGivesTheSameResult(t *testing.T) {
	t.Parallel()
	clean := rows("a", "b")
	want := incidents(t, "", "-f", fileWith(t, csv(clean)))
	if len(want) != 2 {
		t.Fatalf("got %v", want)
	}
	reversed, shuffled := slices.Clone(clean), slices.Clone(clean)
	slices.Reverse(reversed)
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	var binary bytes.Buffer
	var sample stream.Sample
	for reader, writer := stream.NewReader(strings.NewReader(csv(clean))), stream.NewWriter(&binary, stream.Binary); reader.Read(&sample) == nil; {
		check(t, writer.Write(&sample))
	}
	spreadsheet := regexp.MustCompile(`2026-01-(\d\d)`).ReplaceAllString(strings.NewReplacer(",", ";", ".", ",").Replace(csv(clean)), "$1/01/2026")
	for name, text := range map[string]string{"newest first": csv(reversed), "shuffled": csv(shuffled), "binary": binary.String(), "a spreadsheet": spreadsheet} {
		if diff := cmp.Diff(want, incidents(t, text, "-f", "-", "--date-order=day-first")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestDoubtfulInputIsNamed(t *testing.T) {
	t.Parallel()
	quiet := rows("c")
	for _, c := range []struct {
		input, flag, out, warning string
	}{
		{csv(quiet[:3]), "-o=table", "Nothing was judged", "no series got past its warm-up in 3 samples"},
		{csv(quiet[:3]), "-o=json", "[]", "no series got past its warm-up"},
		{csv(quiet), "--only=typo", "Nothing was judged", "--only"},
		{csv(quiet), "--warm-up=144h", "No incidents", "most of the data was warm-up, and only its last"},
		{csv(slices.Concat(quiet, rows("d")[:2])), "-o=table", "not judged", "host=d: no series got past"},
		{csv(slices.Concat(quiet[5000:], quiet[:5000])), "-o=table", "", "time goes back at 1 of 10,081 samples"},
		{csv([]string{quiet[2], quiet[1], quiet[0]}), "-o=table", "", "newest first"},
		{strings.ReplaceAll(csv(rows("c", "d")), "host=", "server="), "-o=table", "", "--stream-by"},
	} {
		out, warnings, err := backtest(t, c.input, "-f", "-", c.flag)
		if err != nil || !strings.Contains(out, c.out) || !strings.Contains(warnings, c.warning) {
			t.Errorf("want %q and %q, got %v\n%s%s", c.out, c.warning, err, out, warnings)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	file := fileWith(t, csv(rows("a")[:2]))
	for _, c := range []struct {
		args []string
		code exit.Code
		text string
	}{
		{nil, exit.Usage, "nothing to read"},
		{[]string{"-f", file, "--since", "1d"}, exit.Usage, "-f does not go with --since"},
		{[]string{"-f", "-", "-f", "-"}, exit.Usage, "only once"},
		{[]string{"-f", file, "--html", file}, exit.Usage, "is also an input"},
		{[]string{"-f", file, "--html", filepath.Join(t.TempDir(), "gone", "page.html")}, exit.Usage, "--html: "},
		{[]string{"--prometheus", "http://127.0.0.1:1"}, exit.Usage, "needs a --query"},
		{[]string{"--prometheus", "http://127.0.0.1:1", "--query", "up", "--since", "1d", "--until", "2d"}, exit.Usage, "--since must be before --until"},
		{[]string{"--since", "a month"}, exit.Problem, "want a duration such as 30d"},
		{[]string{"-f", file + "x"}, exit.Problem, "no such file"},
		{[]string{"-f", fileWith(t, header)}, exit.Problem, "it holds no samples"},
		{[]string{"-f", fileWith(t, csv(rows("a")[:500])+"2026-02-01,,1\n")}, exit.Problem, "line 502"},
	} {
		out, _, err := backtest(t, "", c.args...)
		if wantError(t, err, c.code, c.text); out != "" {
			t.Errorf("%q printed %s", c.args, out)
		}
	}
}

func TestProgressLine(t *testing.T) {
	if got := progressLine(0.25, 30*time.Second, 1500, 1); got != "Reading, 25%: 1,500 samples, 1 incident, about 1m30s left" {
		t.Error(got)
	}
}
