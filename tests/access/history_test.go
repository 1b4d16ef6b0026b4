package access_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/rig"
)

// awkward would do harm in a query, a page or a shell.
const awkward = `<img src=x onerror="document.title='x'"> '); DROP TABLE incidents; --`

// recorder sends records as a pod of a space would.
type recorder struct {
	*rig.Space
	pod, token string
}

func newRecorder(t *testing.T) recorder {
	s := cluster.Space(t)
	s.Node("a", 4)
	s.Source("a", "stage=0")
	s.Step("s", "0", "", "agent: true")
	s.WaitReady("s", 1)
	pod := s.Pods()[0]
	return recorder{s, pod.Name, tokenOf(t, s, pod, "--audience "+apiv1.AgentAudience)}
}

func (r recorder) post(token, body string) (code int, reply string) {
	return call(nil, r.GatewayURL(), "POST /v1/pods/"+r.pod+"/history "+body, token)
}

// record stores an incident of a minute ago, which claims to be from the namespace kube-system, and a sample.
func (r recorder) record(t *testing.T, id, host string) {
	t.Helper()
	start, tags := time.Now().Add(-time.Minute), map[string]string{"host": host}
	body, err := proto.Marshal(&pb.Records{
		Incidents: []*pb.Incident{{
			Namespace: "kube-system", Id: id, Source: "a", Step: "s", Start: timestamppb.New(start), End: timestamppb.New(start.Add(30 * time.Second)),
			Tags: tags, Metrics: []string{"load"}, SeriesCount: 1, Revision: 1,
			Series: []*pb.IncidentSeries{{Name: "load", Value: 9, High: 1, Description: "load was 9, where 0 to 1 was expected"}},
		}},
		Batches: []*pb.SampleBatch{{Source: "a", Tags: tags, Metrics: []string{"load"}, Times: []int64{start.UnixMicro()}, Values: []float64{9}}},
	})
	rig.Must(t, err)
	rig.Eventually(t, func() error {
		code, reply := r.post(r.token, string(body))
		return rig.Equal("the status of "+reply, 200, code)
	})
}

func TestAViewerSeesOnlyTheHistoryOfTheirNamespaces(t *testing.T) {
	mine, theirs := newRecorder(t), newRecorder(t)
	tenant, viewer := account(t, mine.Space, "historian", "list", false), account(t, mine.Space, "chronicler", "list", true)
	trust, gateway := trusting(secret(t, mine.Space)), "https://"+cluster.SecureAddress()
	listed := func(query, token string) (found []string) {
		code, body := call(trust, gateway, "GET /v1/incidents?"+query, token)
		list := &pb.ListIncidentsResponse{}
		if err := protojson.Unmarshal([]byte(body), list); code != 200 || err != nil {
			t.Fatalf("%s: got %d and %v: %s", query, code, err, body)
		}
		for _, i := range list.GetIncidents() {
			if i.GetNamespace() == mine.Name || i.GetNamespace() == theirs.Name {
				found = append(found, i.GetNamespace()+"/"+i.GetId())
			}
		}
		return found
	}

	theirs.record(t, "t", "db-2")
	rig.Must(t, rig.Equal("what a tenant without incidents sees", nil, listed("", tenant)))
	mine.record(t, "m", awkward)
	rig.Must(t,
		rig.Equal("what the tenant sees", []string{mine.Name + "/m"}, listed("since=12h", tenant)),
		rig.Equal("what the viewer sees", []string{mine.Name + "/m", theirs.Name + "/t"}, listed("since=12h", viewer)),
		rig.Equal("those with a tag", []string{mine.Name + "/m"}, listed("tag="+url.QueryEscape("host="+awkward), viewer)),
		rig.Equal("those of long ago", nil, listed("until=1h", viewer)))

	for route, want := range map[string][]int{
		"/v1/incidents?namespace=" + theirs.Name:         {401, 403, 200},
		"/v1/incidents/t?namespace=" + theirs.Name:       {401, 403, 200},
		"/v1/incidents/t?namespace=" + mine.Name:         {401, 404, 404},
		"/v1/incidents/m?namespace=" + mine.Name:         {401, 200, 200},
		"/v1/incidents?since=yesterday":                  {401, 400, 400},
		"/v1/sources/a/history?namespace=" + theirs.Name: {401, 403, 200},
		"/v1/sources/a/history?namespace=" + mine.Name:   {401, 200, 200},
		"/v1/watch": {401, 426, 426},
	} {
		var got []int
		for _, token := range []string{"", tenant, viewer} {
			code, _ := call(trust, gateway, "GET "+route, token)
			got = append(got, code)
		}
		if err := rig.Equal(route, want, got); err != nil {
			t.Error(err)
		}
	}
	if _, body := call(trust, gateway, "GET /v1/sources/a/history?namespace="+mine.Name, tenant); !strings.Contains(body, "DROP TABLE") || strings.Contains(body, "db-2") {
		t.Errorf("the tenant's source has %s", body)
	}
}

func TestOnlyThePodItselfRecords(t *testing.T) {
	r, neighbour := newRecorder(t), ""
	r.Source("b", "stage=0")
	for _, pod := range r.WaitPods(2) {
		if pod.Name != r.pod {
			neighbour = tokenOf(t, r.Space, pod, "--audience "+apiv1.AgentAudience)
		}
	}
	for _, c := range []struct {
		token, body string
		code        int
		reason      string
	}{
		{"", "", 401, "Bearer token required"},
		{neighbour, "", 403, "may report only for itself"},
		{r.token, `{"incidents": []}`, 400, "no bitflow.v1.Records"},
		{r.token, "", 200, ""},
	} {
		if code, reply := r.post(c.token, c.body); code != c.code || !strings.Contains(reply, c.reason) {
			t.Errorf("got %s, want %s", fmt.Sprint(code, reply), fmt.Sprint(c.code, c.reason))
		}
	}
}
