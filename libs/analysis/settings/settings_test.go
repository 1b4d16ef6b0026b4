package settings_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/tools/shareddata"
)

type edit = func(*settings.Settings)

func defaultsWith(change edit) settings.Settings {
	s := settings.Default()
	s.ExtraEnvKnown = true
	change(&s)
	return s
}

func checkRead(t *testing.T, data map[string]string, last, want settings.Settings, wantProblems ...string) {
	t.Helper()
	got, problems := settings.Read(data, last)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("settings (-want +got):\n%s", diff)
	}
	var keys []string
	for _, problem := range problems {
		keys = append(keys, problem.Key)
	}
	if !cmp.Equal(wantProblems, keys) {
		t.Errorf("got problems %v, want them for %v", problems, wantProblems)
	}
}

func TestTheOriginalConfigMapsLoad(t *testing.T) {
	env := map[string]string{"HELLO": "WORLD", "CONTROLLER": "BITFLOW"}
	for file, want := range map[string]edit{
		"documented-names.yaml": func(s *settings.Settings) {
			s.ExtraEnv, s.DeleteGrace, s.Heartbeat = env, 15*time.Second, 5*time.Second
			s.Strategies = []settings.Strategy{settings.LeastContainers}
		},
		"later-names.yaml": func(s *settings.Settings) {
			s.ExtraEnv, s.SourceNodeLabel, s.Quiet, s.Heartbeat = env, "nodename", 30*time.Second, time.Minute
		},
	} {
		t.Run(file, func(t *testing.T) {
			var configMap corev1.ConfigMap
			data, err := os.ReadFile(shareddata.Path(t, "configmaps/"+file))
			if err == nil {
				err = yaml.Unmarshal(data, &configMap)
			}
			if err != nil {
				t.Fatal(err)
			}
			checkRead(t, configMap.Data, settings.Default(), defaultsWith(want))
		})
	}
}

// Every key has a good value that is not its default, and bad ones.
var keys = []struct {
	key, good string
	want      edit
	bad       []string
}{
	{"external.source.label", "node", func(s *settings.Settings) { s.SourceNodeLabel = "node" }, []string{"", "a b"}},
	{"scheduler", "mostCPU, mostMem,random", func(s *settings.Settings) { s.Strategies = []settings.Strategy{"mostCPU", "mostMem", "random"} }, []string{"", "first,best"}},
	{"resource.limit", "-1", func(s *settings.Settings) { s.Limit = -1 }, []string{"10%", "NaN", "Inf"}},
	{"resource.limit.node.annotation", "example.com/limit", func(s *settings.Settings) { s.LimitAnnotation = "example.com/limit" }, []string{"a/b/c"}},
	{"resource.limit.slots", " 1 ", func(s *settings.Settings) { s.Slots = 1 }, []string{"0", "-2", "1.5", "10001"}},
	{"resource.limit.slots.grow", "1.2", func(s *settings.Settings) { s.Growth = 1.2 }, []string{"0", "NaN", "-2", "0.5", "1e300"}},
	{"resource.min.cpu", "0.1", func(s *settings.Settings) { s.MinCPU = 100 }, []string{"", "0", "-1", "1e-999999999"}},
	{"resource.min.memory", "1Gi", func(s *settings.Settings) { s.MinMemory = 1 << 30 }, []string{"64", "64m", "9Ei"}},
	{"resource.resize", "restart", func(s *settings.Settings) { s.RestartToResize = true }, []string{"true"}},
	{"source.list.scheme", "dynamic", func(s *settings.Settings) { s.ListScheme = "dynamic" }, []string{"ftp"}},
	{"delete.grace.period", "1.5", func(s *settings.Settings) { s.DeleteGrace = 1500 * time.Millisecond }, []string{"-1", "soon", "99999999999"}},
	{"pod.spawn.period", "2m", func(s *settings.Settings) { s.Quiet = 2 * time.Minute }, []string{"2 days"}},
	{"reconcile.heartbeat", "-1", func(s *settings.Settings) { s.Heartbeat = 0 }, []string{""}},
	{"pod.lost.period", "5", func(s *settings.Settings) { s.LostAfter = 5 * time.Second }, []string{"-5s"}},
	{"extra.env", "A=b=c, C=,", func(s *settings.Settings) { s.ExtraEnv = map[string]string{"A": "b=c", "C": ""} }, []string{"A", "=b", "A B=c"}},
}

func TestABadValueKeepsTheLastGoodOne(t *testing.T) {
	for _, c := range keys {
		t.Run(c.key, func(t *testing.T) {
			good := defaultsWith(c.want)
			checkRead(t, map[string]string{c.key: c.good}, settings.Default(), good)
			for _, bad := range c.bad {
				checkRead(t, map[string]string{c.key: bad}, good, good, c.key)
			}
			checkRead(t, nil, good, defaultsWith(func(*settings.Settings) {}))
		})
	}
}

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		data     map[string]string
		want     edit
		problems []string
	}{
		"an unknown key is reported, and the rest applied": {
			map[string]string{"resource.limits": "1", "resource.limit": "0.5"}, func(s *settings.Settings) { s.Limit = 0.5 }, []string{"resource.limits"},
		},
		"the documented name wins over its alias": {
			map[string]string{"resource.limit.slots": "3", "resource.buffer.init": "4"}, func(s *settings.Settings) { s.Slots = 3 }, []string{"resource.buffer.init"},
		},
		"an alias that agrees is no problem": {
			map[string]string{"resource.limit.slots.grow": "3", "resource.buffer.factor": "3"}, func(s *settings.Settings) { s.Growth = 3 }, nil,
		},
		"a bad extra.env at the start is unknown, and not empty": {
			map[string]string{"extra.env": "A"}, func(s *settings.Settings) { s.ExtraEnvKnown = false }, []string{"extra.env"},
		},
		"a negative spawn period stands for the default": {map[string]string{"pod.spawn.period": "-1"}, func(*settings.Settings) {}, nil},
		"a heartbeat is at least a second":               {map[string]string{"reconcile.heartbeat": "1ms"}, func(s *settings.Settings) { s.Heartbeat = time.Second }, nil},
	} {
		t.Run(name, func(t *testing.T) { checkRead(t, c.data, settings.Default(), defaultsWith(c.want), c.problems...) })
	}
}

func TestAProblemWithExtraEnvQuotesNoValue(t *testing.T) {
	_, err := settings.ParseEnv("PASSWORD=open,sesame")
	if err == nil || strings.Contains(err.Error(), "open") || strings.Contains(err.Error(), "sesame") {
		t.Errorf("got %v, want an error without the password", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range keys {
		for _, value := range append(c.bad, c.good) {
			f.Add(c.key, value)
		}
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		last := defaultsWith(func(*settings.Settings) {})
		s, problems := settings.Read(map[string]string{key: value}, last)
		if len(problems) > 0 && !cmp.Equal(last, s) {
			t.Errorf("%v changed the settings:\n%s", problems, cmp.Diff(last, s))
		}
		usable := s.Slots >= 1 && s.Growth >= 1 && s.MinCPU > 0 && s.MinMemory > 0 && len(s.Strategies) > 0 &&
			min(s.DeleteGrace, s.Quiet, s.Heartbeat, s.LostAfter) >= 0
		if !usable {
			t.Errorf("%s: %q gives %+v", key, value, s)
		}
	})
}
