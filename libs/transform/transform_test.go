package transform

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"bitflow.com/bitflow/libs/stream"
)

func plenty() int64 { return 1 << 30 }

func compileArgs(args ...string) (*Rules, error) {
	var flags Flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddTo(set)
	if err := set.Parse(args); err != nil {
		return nil, err
	}
	return Compile(flags)
}

func transformerFor(t testing.TB, args ...string) *Transformer {
	t.Helper()
	rules, err := compileArgs(args...)
	if err != nil {
		t.Fatal(err)
	}
	return NewTransformer(rules, plenty)
}

// parse reads "host=a | cpu: 1, disk{dev=a}: 2".
func parse(t testing.TB, text string) *stream.Sample {
	t.Helper()
	tags, metrics, _ := strings.Cut(text, "|")
	header, values := "time,tags", "2026-01-01 00:00:01.5,"+strings.TrimSpace(tags)
	for metric := range strings.SplitSeq(metrics, ",") {
		if name, value, ok := strings.Cut(strings.TrimSpace(metric), ": "); ok {
			header, values = header+","+name, values+","+value
		}
	}
	sample := new(stream.Sample)
	if err := stream.NewReader(strings.NewReader(header + "\n" + values + "\n")).Read(sample); err != nil {
		t.Fatal(err)
	}
	return sample
}

func show(s *stream.Sample) string {
	if s == nil {
		return "dropped"
	}
	var metrics []string
	for i, name := range s.Header.Metrics() {
		metrics = append(metrics, fmt.Sprintf("%s: %v", name, s.Values[i]))
	}
	return strings.TrimSpace(s.Tags.String() + " | " + strings.Join(metrics, ", "))
}

func TestWhatBecomesOfASample(t *testing.T) {
	type args = []string
	for name, c := range map[string]struct {
		args     args
		in, want string
		notes    []NoteKind
	}{
		"no flags":                    {nil, "h=a | a: 1, b{x=1}: NaN", "h=a | a: 1, b{x=1}: NaN", nil},
		"ignore and set":              {args{"--ignore", `{__name__=~"go_.*"}`, "--set", "used=1.0-avail/total"}, "| go_x: 1, avail: 1, total: 4", "| avail: 1, total: 4, used: 0.75", nil},
		"filters in a row are one":    {args{"--only", "a", "--ignore", `{x="2"}`, "--only", "b"}, "| a: 1, b{x=1}: 2, b{x=2}: 3, c: 4", "| a: 1, b{x=1}: 2", nil},
		"a filter sees the new name":  {args{"--rename", "a=b", "--only", "b"}, "| a: 1, c: 2", "| b: 1", nil},
		"a set after only is kept":    {args{"--only", "a", "--set", "b=a+1"}, "| a: 1, c: 2", "| a: 1, b: 2", nil},
		"one set uses another":        {args{"--set", "x = a*2", "--set", "y=x+1", "--ignore", "x"}, "| a: 1", "| a: 1, y: 3", nil},
		"a set replaces in place":     {args{"--set", "a=100*a", "--set", "a=a+1"}, "| a{x=1}: 1, b: 5, a{x=2}: 2", "| a{x=1}: 101, b: 5, a{x=2}: 201", nil},
		"nothing is left":             {args{"--only", "x"}, "| a: 1", "dropped", []NoteKind{Emptied}},
		"nothing was there":           {args{"--only", "x"}, "h=a |", "h=a |", nil},
		"rename keeps labels":         {args{"--rename", "sys.cpu-time=cpu"}, "| sys.cpu-time{m=a%20b}: 1, sys.cpu-time: 2", "| cpu{m=a%20b}: 1, cpu: 2", nil},
		"rename by selector":          {args{"--rename", `cpu{m=~"i=}|idle"}=idle`}, "| cpu{m=idle}: 1, cpu{m=user}: 2", "| idle{m=idle}: 1, cpu{m=user}: 2", nil},
		"two names become one":        {args{"--rename", "a=x", "--rename", "b=x"}, "| a: 1, b: 2, b{l=1}: 3", "| x: 1, b: 2, x{l=1}: 3", []NoteKind{NameTaken}},
		"a swap":                      {args{"--rename", "a=t", "--rename", "b=a", "--rename", "t=b"}, "| a: 1, b: 2", "| b: 1, a: 2", nil},
		"integers are doubles":        {args{"--set", "x=1/2+a%2-1u", "--set", "y=int(a/2)*size('ab')+[10,20][a-2]"}, "| a: 3", "| a: 3, x: 0.5, y: 22", nil},
		"division by zero":            {args{"--set", "x=1/a", "--set", "y=a/a", "--set", "z=1%a"}, "| a: 0", "| a: 0, x: +Inf, y: NaN, z: NaN", nil},
		"odd names":                   {args{"--set", `a/b-c=sys.mem.used+metrics["disk-io"]+metrics.type+bytes`}, "| sys.mem.used: 1, disk-io: 2, type: 3, bytes: 4", "| sys.mem.used: 1, disk-io: 2, type: 3, bytes: 4, a/b-c: 10", nil},
		"series pair by labels":       {args{"--set", "r=a/b*k", "--only", "r"}, "| a{d=1}: 1, a{d=2}: 3, a{d=3}: 9, b{d=2}: 6, b{d=1}: 4, k: 100", "| r{d=1}: 25, r{d=2}: 50", []NoteKind{Missing}},
		"fixed labels do not pair":    {args{"--set", `r{u="x"}=metrics['s.m{s="used"}']/metrics["s.m{s=free}"]`, "--only", "r"}, "| s.m{n=1 s=used}: 1, s.m{n=1 s=free}: 4", "| r{n=1 u=x}: 0.25", nil},
		"summaries":                   {args{"--set", "x=a/sum(a)", "--set", "y=avg(a)+10*min(a)+100*max(a)+1000*count(a)+count(z)", "--ignore", "a"}, "| a{c=0}: 1, a{c=1}: 3, a{c=2}: NaN", "| x{c=0}: 0.25, x{c=1}: 0.75, x{c=2}: NaN, y: 2312", nil},
		"what is ignored is not read": {args{"--ignore", `{d="lo"}`, "--set", "a=sum(a)"}, "| a{d=lo}: 1, a{d=e}: 2", "| a{d=e}: 2, a: 2", nil},
		"an ambiguous selector":       {args{"--set", `x=metrics['{__name__=~"a|b"}']`}, "| a: 1, b: 2", "| a: 1, b: 2", []NoteKind{Failed}},
		"a missing metric":            {args{"--set", "x=a+b", "--set", "y=sum(b)"}, "| a: 1", "| a: 1", []NoteKind{Missing, Missing}},
		"a default":                   {args{"--set", "x=a+(has(b) ? b : 5)", "--set", `y="a" in metrics`}, "| a: 1", "| a: 1, x: 6, y: 1", nil},
		"NaN cannot be compared":      {args{"--set", "x=a>1", "--set", "y=isNaN(a) ? 0 : a"}, "| a: NaN", "| a: NaN, x: NaN, y: 0", nil},
		"functions":                   {args{"--set", "a=max(abs(a),1)+pow(2,3)+round(0.5)+time()-1767225600"}, "| a: -2", "| a: 12.5", nil},
		"a failure gives NaN":         {args{"--set", "a=double(tags.h)"}, "h=x | a: 1", "h=x | a: NaN", []NoteKind{Failed}},

		"tag filters":            {args{"--only-tag", `k8s\..*`, "--only-tag", "h", "--ignore-tag", ".*uid"}, "h=a hh=b k8s.pod=c k8s.uid=d | a: 1", "h=a k8s.pod=c | a: 1", nil},
		"rename and fix tags":    {args{"--rename-tag", "i=h", "--tag", "env=prod 1"}, "i=a | a: 1", "env=prod_1 h=a | a: 1", nil},
		"a tag's key is taken":   {args{"--rename-tag", "i=h", "--keep-if", "has(tags.h)"}, "h=b i=a | a: 1", "h=b i=a | a: 1", []NoteKind{NameTaken}},
		"a computed tag":         {args{"--set-tag", `h=tags.k8s.i.split(":")[0].upper().replace("-", ".")`, "--ignore-tag", "k8s.i"}, "k8s.i=db-1:9100 | a: 1", "h=DB.1 | a: 1", nil},
		"a tag from a metric":    {args{"--set", "b=a*2", "--set-tag", `l=b>1 ? "high" : "low"`, "--drop-if", `tags.l=="low"`}, "| a: 1", "l=high | a: 1, b: 2", nil},
		"a number as a tag":      {args{"--set-tag", "v=string(a)+string(a>1)"}, "| a: 1000000", "v=1000000true | a: 1e+06", nil},
		"an empty tag is none":   {args{"--set-tag", "h=tags.namespace"}, "h=a | a: 1", "| a: 1", nil},
		"a tag from many series": {args{"--set-tag", "h=string(a)"}, "h=a | a{x=1}: 1, a{x=2}: 2", "h=a | a{x=1}: 1, a{x=2}: 2", []NoteKind{Failed}},

		"a condition is false":           {args{"--keep-if", "a>1"}, "| a: 1", "dropped", nil},
		"a condition sees a new tag":     {args{"--rename-tag", "i=h", "--drop-if", `tags["h"].matches("^db")`}, "i=db1 | a: 1", "dropped", nil},
		"a dropped sample lacks nothing": {args{"--keep-if", "a>1", "--set", "x=z"}, "| a: 1", "dropped", nil},
		"any series meets it":            {args{"--drop-if", "a==2"}, "| a{x=1}: 1, a{x=2}: 2", "dropped", nil},
		"one side is enough":             {args{"--keep-if", "z>1 || a in [1,2]"}, "| a: 1", "| a: 1", []NoteKind{Missing}},
		"unknown does not keep":          {args{"--keep-if", "z!=1"}, "| a: 1", "dropped", []NoteKind{Missing}},
		"unknown does not drop":          {args{"--drop-if", "!(a>1)"}, "| a: NaN", "| a: NaN", nil},
		"a labelled series is there":     {args{"--drop-if", "!has(a) && b>0"}, "| a{x=1}: 1, b: 1", "| a{x=1}: 1, b: 1", nil},
		"a name that is there twice":     {args{"--set", "x=a"}, "| a: 1, a: 2", "| a: 1, a: 2, x: 1", nil},
		"a name that was given again":    {args{"--ignore", "a", "--rename", "b=a", "--set", "a=a+1"}, "| a: 1, b: 5", "| a: 6", nil},
	} {
		t.Run(name, func(t *testing.T) {
			transformer, in := transformerFor(t, c.args...), parse(t, c.in)
			before := show(in)
			for range 2 { // The second time, all is remembered.
				out, notes := transformer.Apply(in)
				var kinds []NoteKind
				for _, note := range notes {
					kinds = append(kinds, note.Kind)
				}
				if show(out) != c.want || !slices.Equal(kinds, c.notes) || show(in) != before || out != nil && !out.Time.Equal(in.Time) {
					t.Fatalf("got %s with %v, want %s with %v", show(out), notes, c.want, c.notes)
				}
			}
		})
	}
}

func TestAWrongFlagIsRefusedWithItsPlaceAndCause(t *testing.T) {
	for want, args := range map[string][]string{
		"--set 'x=1-/b': column 5: Syntax error":                   {"--set", "x=1-/b"},
		"line 2, column 2: Syntax error":                           {"--set", "x=1+\n *2"},
		"column 4: found no matching overload for '_+_'":           {"--set", "x=a+tags.h"},
		"column 7: undeclared reference to 'rate'":                 {"--set", "x=rate(a)"},
		"undeclared reference to 'map'":                            {"--set", "x=size([1].map(i, i))"},
		`as metrics['cpu{mode="idle"}']`:                           {"--set", `x=cpu{mode="idle"}`},
		"write a selector":                                         {"--set", `x=cpu{}`},
		"operators are ==":                                         {"--keep-if", "a > 1 and b > 1"},
		"gives a double, but a condition":                          {"--drop-if", "a"},
		"gives a string, but a metric":                             {"--set", "x=tags.h"},
		"use --tag for a fixed value":                              {"--set-tag", "env=prod"},
		"needs a name, then =":                                     {"--set", "a+b"},
		"the expression is empty":                                  {"--set", "a= "},
		"name is empty":                                            {"--rename", "a="},
		"has a comma":                                              {"--set", "a,b=1"},
		"is no name":                                               {"--set", `a{b!="c"}=1`},
		"neither labels":                                           {"--rename", `a=b{c="d"}`},
		"cannot be the key":                                        {"--rename-tag", "a=b c"},
		"no PromQL selector":                                       {"--only", "a", "--only", "{"},
		"missing closing )":                                        {"--ignore-tag", "("},
		"column 16: error parsing regexp":                          {"--keep-if", `tags.h.matches("[")`},
		"regex as text":                                            {"--keep-if", `tags.h.matches(tags.i)`},
		"regex is too large":                                       {"--keep-if", `tags.h.matches("` + strings.Repeat("a{1000}", 6) + `")`},
		"metrics takes a name as text":                             {"--set", "x=metrics[tags.h]"},
		"tags needs a name":                                        {"--set", "x=size(tags)"},
		"sum() takes the name":                                     {"--set", "x=sum(a*2)"},
		"longer than 8192":                                         {"--set", "x=" + strings.Repeat("1+", 5000) + "1"},
		"column 5: a is gone after --rename 'a=b'":                 {"--rename", "a=b", "--set", "x=2*a"},
		"b is gone after --only 'a'":                               {"--only", "a", "--only", `c{d="e"}`, "--set", "x=b"},
		`go_x is gone after --ignore '{__name__=~"go_.*"}'; flags`: {"--ignore", `{__name__=~"go_.*"}`, "--keep-if", "sum(go_x)>0"},
		"h is gone after --ignore-tag":                             {"--ignore-tag", "h", "--set-tag", "i=tags.h"},
	} {
		_, err := compileArgs(args...)
		if wrong, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) || wrong.Flag.Value != args[len(args)-1] {
			t.Errorf("%.80q: got %v, want %q", args, err, want)
		}
	}
}

func TestANameThatReadsAsASubtractionIsExplained(t *testing.T) {
	_, notes := transformerFor(t, "--set", "x=2*disk-io").Apply(parse(t, "| disk-io: 1"))
	if len(notes) != 1 || !strings.HasSuffix(notes[0].Detail, `as metrics["disk-io"]`) {
		t.Errorf("got %v", notes)
	}
}

func TestTextCannotMakeAnExpressionCostly(t *testing.T) {
	for want, c := range map[string]struct {
		expression string
		length     int
	}{
		"longer than the 16384 bytes": {"tags.h", maxText + 1},
		"replace() would give more":   {`tags.h.replace("", tags.h)`, 1000},
		"cost limit exceeded":         {strings.Repeat("tags.h+", 100) + "''", maxText},
	} {
		in := parse(t, "h="+strings.Repeat("x", c.length)+" | a: 1")
		out, notes := transformerFor(t, "--set-tag", "h="+c.expression).Apply(in)
		if out.Tags != in.Tags || len(notes) != 1 || !strings.Contains(notes[0].Detail, want) {
			t.Errorf("%.40s: got %.300v, want %q", c.expression, notes, want)
		}
	}
}

func sampleWith(t testing.TB, tags stream.Tags, names ...string) *stream.Sample {
	header, err := stream.NewHeader(names...)
	if err != nil {
		t.Fatal(err)
	}
	return &stream.Sample{Time: time.Unix(0, 0), Tags: tags, Header: header, Values: make([]float64, len(names))}
}

func TestAResultThatFitsNoStreamIsDropped(t *testing.T) {
	for _, in := range []*stream.Sample{
		sampleWith(t, stream.Tags{}, strings.Repeat("x", stream.MaxHeaderSize-1)),
		sampleWith(t, stream.Tags{}.With("h", strings.Repeat("x", stream.MaxTagsSize-2)), "a"),
	} {
		if out, notes := transformerFor(t, "--set", "b=1", "--tag", "i=1").Apply(in); out != nil || len(notes) != 1 || notes[0].Kind != TooLarge {
			t.Errorf("got a sample: %t, and %v", out != nil, notes)
		}
	}
}

func TestAStaleMarkerKeepsItsBits(t *testing.T) {
	const stale = 0x7ff0000000000002
	in := parse(t, "| a: 1, b: 2")
	in.Values[0] = math.Float64frombits(stale)
	if out, _ := transformerFor(t, "--rename", "a=c", "--set", "d=b").Apply(in); math.Float64bits(out.Values[0]) != stale {
		t.Errorf("got %x", math.Float64bits(out.Values[0]))
	}
}

// fleet has a sample for each host, and no two of them have the same header.
func fleet(t testing.TB, hosts, series int) (samples []*stream.Sample) {
	for host := range hosts {
		var names []string
		for i := range series {
			names = append(names, fmt.Sprintf("%s{device=d%d}", []string{"go_gc", "rx", "tx", "errors"}[i%4], host+i/4))
		}
		samples = append(samples, sampleWith(t, stream.Tags{}.With("instance", fmt.Sprint(host)), names...))
	}
	return samples
}

var plainArgs = []string{"--ignore", `{__name__=~"go_.*"}`, "--rename", "rx=received", "--rename-tag", "instance=host"}

func TestInterleavedStreamsCostNoAllocation(t *testing.T) {
	transformer, samples := transformerFor(t, plainArgs...), fleet(t, 50, 200)
	if n := testing.AllocsPerRun(10, func() {
		for _, s := range samples {
			transformer.Apply(s)
		}
	}); n != 0 {
		t.Errorf("got %v allocations", n)
	}
}

func TestEqualHeadersShareAPlan(t *testing.T) {
	transformer := transformerFor(t, plainArgs...)
	for range 3 {
		for _, s := range fleet(t, 5, 8) {
			transformer.Apply(s)
		}
	}
	if got := len(transformer.plans.byNames); got != 5 {
		t.Errorf("got %d plans, want 5", got)
	}
}

func TestPlansStayWithinTheirRoom(t *testing.T) {
	const room = 20 << 10
	tight, roomy := transformerFor(t, plainArgs...), transformerFor(t, plainArgs...)
	tight.plans.room = func() int64 { return room }
	for _, s := range slices.Repeat(fleet(t, 100, 20), 2) {
		got, _ := tight.Apply(s)
		want, _ := roomy.Apply(s)
		if show(got) != show(want) || tight.plans.size > room {
			t.Fatalf("got %s with %d bytes of plans, want %s", show(got), tight.plans.size, show(want))
		}
	}
	if roomy.plans.size <= room {
		t.Error("all plans would have fitted")
	}
}

func TestAPlanThatIsNoLongerUsedIsForgotten(t *testing.T) {
	transformer, samples := transformerFor(t), fleet(t, 4, 1)
	transformer.Apply(samples[0])
	for _, s := range samples[2:] {
		transformer.Apply(samples[1])
		transformer.plans.sweptAt = time.Time{}
		transformer.Apply(s)
	}
	if got := len(transformer.plans.byNames); got != 3 {
		t.Errorf("got %d plans, want all but the first", got)
	}
}

func BenchmarkApply(b *testing.B) {
	const series = 400
	for name, args := range map[string][]string{"plain": plainArgs, "one expression": {"--set", "x=sum(rx)/sum(tx)"}, "100 series derived": {"--set", "x=1-rx/tx"}} {
		b.Run(name, func(b *testing.B) {
			transformer, samples := transformerFor(b, args...), fleet(b, 100, series)
			for _, s := range samples {
				transformer.Apply(s)
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				transformer.Apply(samples[i%len(samples)])
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/series, "ns/point")
		})
	}
}

// FuzzFlags takes flags as lines of NAME VALUE. Those that are accepted must give samples that a stream can carry.
func FuzzFlags(f *testing.F) {
	for _, seed := range []string{
		"ignore {__name__=~\"go_.*\"}\nset used=1-a/b", "rename a=b\nrename-tag h=i\nonly b", `set c{u="x"}=metrics['c{d="1"}']/sum(c)%2`,
		"set-tag i=tags.h.split(':')[size(tags.h)-1]\nonly-tag i|h\ntag e=", "keep-if has(z) ? z>1 : 'h' in tags\ndrop-if {1:true}[a] && tags.h.matches('x')",
	} {
		f.Add(seed)
	}
	samples := []*stream.Sample{parse(f, "h=a:1 | a: 1, b: 0, c{d=1}: NaN, c{d=2}: +Inf, a: 2"), parse(f, "|")}
	f.Fuzz(func(t *testing.T, text string) {
		var flags Flags
		for line := range strings.SplitSeq(text, "\n") {
			name, value, _ := strings.Cut(line, " ")
			flags = append(flags, Flag{name, value})
		}
		rules, err := Compile(flags)
		if err != nil {
			return
		}
		transformer := NewTransformer(rules, plenty)
		for _, in := range samples {
			out, _ := transformer.Apply(in)
			if out == nil {
				continue
			}
			var encoded bytes.Buffer
			var back stream.Sample
			if err := errors.Join(stream.NewWriter(&encoded, stream.Binary).Write(out), stream.NewReader(&encoded).Read(&back)); err != nil || show(&back) != show(out) {
				t.Fatalf("%s reads back as %v", show(out), err)
			}
		}
	})
}
