package rollout_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

var now = time.Unix(1_000_000, 0)

// scene starts as a pod that is as it should be, and has been Ready for an hour.
type scene struct {
	step       *fixture.StepBuilder
	assignment *pb.Assignment
	pod        *podstate.Pod
}

func newScene() *scene {
	s := &scene{
		step:       fixture.Step("a").Container(func(c *corev1.Container) { c.Command = []string{"sh", "-c", "eval run {BITFLOW_DATA_SOURCE}"} }),
		assignment: &pb.Assignment{Step: "a", Pod: "a-1", Source: &pb.Source{Name: "s", Url: "tcp://192.0.2.1:1", Ready: true}},
		pod:        &podstate.Pod{Step: "a", StepUID: "uid-a", Phase: corev1.PodRunning, ReadySince: now.Add(-time.Hour)},
	}
	s.pod.Fingerprint = s.judgedBy().Renderer.Fingerprint(s.assignment).String()
	return s
}

func (s *scene) judgedBy() (step rollout.Step) {
	if s.step != nil {
		if step.Spec = s.step.Read(); !step.Spec.Held() {
			step.Renderer = render.New(step.Spec, &installation.Installation{}, settings.Default())
		}
	}
	return step
}

func TestJudge(t *testing.T) {
	type (
		edits   = []func(*scene)
		verdict = rollout.Verdict
	)
	var (
		noPod       = func(s *scene) { s.pod = nil }
		unassigned  = func(s *scene) { s.assignment = nil }
		terminating = func(s *scene) { s.pod.DeletionTimestamp = new(metav1.NewTime(now)) }
		ended       = func(s *scene) { s.pod.Phase, s.pod.ReadySince = corev1.PodFailed, time.Time{} }
		young       = func(s *scene) { s.pod.ReadySince = now.Add(-3 * time.Second) }
		crashed     = func(s *scene) { s.pod.Restarted, s.pod.Trouble.Reason = true, "ContainerExited" }
		newImage    = func(s *scene) { s.step.Spec.Template.Spec.Containers[0].Image = "analysis:2" }
		suspended   = func(s *scene) { s.step.Spec.Suspend = true }
		lingers     = func(s *scene) { s.step.Linger("1m") }
		away        = func(s *scene) { s.assignment.Source.Ready = false }
		url         = func(url string) func(*scene) { return func(s *scene) { s.assignment.Source.Url = url } }
		hold        = func(hold pb.Hold) func(*scene) { return func(s *scene) { s.assignment.Hold = hold } }
		marked      = func(ago time.Duration) func(*scene) { return func(s *scene) { s.pod.Unassigned = now.Add(-ago) } }
		because     = func(reason string) podstate.Trouble { return podstate.Trouble{Reason: reason} }
		current     = verdict{State: rollout.Current, Available: true}
		proving     = now.Add(7 * time.Second)
	)
	for name, c := range map[string]struct {
		edits edits
		want  verdict
	}{
		"a pod that is as it should be is kept":   {nil, current},
		"a missing pod is created":                {edits{noPod}, verdict{State: rollout.Missing}},
		"not for a suspended step":                {edits{noPod, suspended}, verdict{State: rollout.Vacant}},
		"not while its producer is missing":       {edits{noPod, away}, verdict{State: rollout.Blocked, Trouble: because(rollout.ReasonWaitingForSource)}},
		"unless it follows its source":            {edits{noPod, away, func(s *scene) { s.step.Spec.FollowSource = true }}, verdict{State: rollout.Missing}},
		"not beyond the depth limit":              {edits{noPod, hold(pb.Hold_HOLD_TOO_DEEP)}, verdict{State: rollout.Blocked, Trouble: because(rollout.ReasonTooDeep)}},
		"not with a value that a shell would run": {edits{noPod, url("http://h/;x")}, verdict{State: rollout.Blocked, Trouble: because(rollout.ReasonUnsafeValue)}},
		"a terminating pod will be replaced":      {edits{terminating}, verdict{State: rollout.Leaving}},
		"without an assignment it will not":       {edits{terminating, unassigned}, verdict{State: rollout.Going}},
		"a failed pod is replaced":                {edits{ended}, verdict{State: rollout.Ended}},

		"a pod without an assignment goes":    {edits{unassigned}, verdict{State: rollout.Surplus}},
		"so does one without a step":          {edits{unassigned, func(s *scene) { s.step = nil }}, verdict{State: rollout.Surplus}},
		"so does one of a suspended step":     {edits{suspended, lingers}, verdict{State: rollout.Surplus}},
		"so does one of an earlier namesake":  {edits{func(s *scene) { s.step.UID = "recreated" }}, verdict{State: rollout.Surplus}},
		"an invalid step's pod is left alone": {edits{unassigned, suspended, func(s *scene) { s.step.Type("bad") }}, verdict{State: rollout.Held, Available: true}},
		"a pod that is to linger is marked":   {edits{unassigned, lingers}, verdict{State: rollout.Unassigned}},
		"it lingers from its mark":            {edits{unassigned, lingers, marked(time.Second)}, verdict{State: rollout.Lingering, Due: now.Add(59 * time.Second)}},
		"it goes when its time is up":         {edits{unassigned, lingers, marked(time.Minute)}, verdict{State: rollout.Surplus}},
		"a failed pod does not linger":        {edits{unassigned, lingers, ended}, verdict{State: rollout.Surplus}},

		"a new image outdates a pod":                {edits{newImage}, verdict{State: rollout.Outdated, Cause: render.TemplateChanged, Available: true}},
		"so does a new URL":                         {edits{url("tcp://192.0.2.2:1")}, verdict{State: rollout.Outdated, Cause: render.SourceChanged, Available: true}},
		"a producer that is missing does not":       {edits{away}, current},
		"nor does an output that is missing":        {edits{url(""), hold(pb.Hold_HOLD_SOURCE_MISSING)}, current},
		"a source that turns invalid holds its pod": {edits{url("bad"), hold(pb.Hold_HOLD_SOURCE_INVALID)}, verdict{State: rollout.Held, Available: true, Trouble: because(rollout.ReasonInvalidSource)}},
		"but is owed none":                          {edits{hold(pb.Hold_HOLD_SOURCE_INVALID), noPod}, verdict{State: rollout.Vacant}},
		"the pod upstream is replaced first": {
			edits{newImage, away}, verdict{State: rollout.Held, Cause: render.TemplateChanged, Available: true, Trouble: because(rollout.ReasonWaitingForSource)},
		},
		"no pod is given up for one that cannot be made": {
			edits{url("http://h/;x")}, verdict{State: rollout.Held, Cause: render.SourceChanged, Available: true, Trouble: because(rollout.ReasonUnsafeValue)},
		},

		"a new pod has to stay Ready":              {edits{young}, verdict{State: rollout.Current, Due: proving}},
		"one that keeps crashing says so":          {edits{young, crashed}, verdict{State: rollout.Current, Due: proving, Trouble: because("ContainerExited")}},
		"a crash long ago is forgotten":            {edits{crashed}, current},
		"an OOM kill is not":                       {edits{func(s *scene) { s.pod.Trouble.Reason = "OOMKilled" }}, verdict{State: rollout.Current, Available: true, Trouble: because("OOMKilled")}},
		"an early edit finds young pods available": {edits{young, newImage}, verdict{State: rollout.Outdated, Cause: render.TemplateChanged, Available: true}},
		"undoing an edit finds crashing pods unavailable": {
			edits{young, crashed, newImage}, verdict{State: rollout.Outdated, Cause: render.TemplateChanged, Due: proving, Trouble: because("ContainerExited")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			for _, edit := range c.edits {
				edit(s)
			}
			got := rollout.Judge(s.judgedBy(), s.assignment, s.pod, now)
			got.Trouble.Message = ""
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("verdict (-want +got):\n%s", diff)
			}
		})
	}
}
