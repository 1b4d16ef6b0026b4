package mgm

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const status = "node status\nnodes: 4\n" +
	"node.3.type: NDB\nnode.3.status: STARTED\nnode.3.version: 591360\nnode.3.node_group: 1\nnode.3.address: 127.0.0.3\nnode.3.is_single_user: 0\n" +
	"node.4.type: NDB\nnode.4.status: STARTED\nnode.4.node_group: -256\n" +
	"node.10.type: NDB\nnode.10.status: SOMETHING NEW\nnode.10.startphase: 4\nnode.10.node_group: 0\nnode.10.address: \n" +
	"node.1.type: MGM\nnode.1.status: CONNECTED\nnode.1.node_group: 0\n\n"

// serve answers each connection's first request, and then hangs up.
func serve(t *testing.T, answer func(request string) string) Client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				var request string
				for lines := bufio.NewScanner(conn); lines.Scan() && lines.Text() != ""; {
					request += lines.Text() + "\n"
				}
				_, _ = io.WriteString(conn, answer(request)) // the client may have left
			}()
		}
	}()
	return Client{listener.Addr().String()}
}

func replying(t *testing.T, reply string) Client {
	return serve(t, func(string) string { return reply })
}

func TestCommandsAreSentWithoutForce(t *testing.T) {
	c := serve(t, func(request string) string {
		return map[string]string{
			"stop v2\nnode: \"3\"\nabort: 0\n":           "stop reply\nresult: Ok\nstopped: 1\ndisconnect: 0\n\n",
			"stop all\nabort: 0\nstop: \"db\"\n":         "stop reply\nresult: Ok\nstopped: 2\ndisconnect: 0\n\n",
			"create nodegroup\nnodes: \"5 6\"\n":         "create nodegroup reply\nng: 1\nresult: Ok\n\n",
			"start backup\ncompleted: 2\nbackupid: 77\n": "start backup reply\nresult: Ok\nid: 77\n\n",
			"get version\n":                              "version\nid: 591360\nstring: Version 9.6.0\n\n",
			"get config_v2\nversion: 0\n":                configReply(8),
			"get config_v2\nversion: 0\nfrom_node: 3\n":  configReply(7),
		}[request]
	})
	ctx := t.Context()
	version, versionErr := c.Version(ctx)
	served, servedErr := c.Generation(ctx)
	running, runningErr := c.GenerationOf(ctx, 3)
	err := errors.Join(versionErr, servedErr, runningErr, c.Stop(ctx, 3), c.StopDataNodes(ctx), c.CreateNodeGroup(ctx, []int32{5, 6}), c.BackUp(ctx, 77))
	if err != nil || version != "9.6.0" || served != 8 || running != 7 {
		t.Errorf("got version %q, generations %d and %d, error %v", version, served, running, err)
	}
}

func TestStatusAcceptsWhatItDoesNotKnow(t *testing.T) {
	got, err := replying(t, status).Status(t.Context())
	want := Nodes{
		{ID: 1, Type: "MGM", Status: "CONNECTED"},
		{ID: 3, Type: TypeData, Status: Started, Version: "9.6.0", Address: "127.0.0.3", Grouped: true, Group: 1},
		{ID: 4, Type: TypeData, Status: Started},
		{ID: 10, Type: TypeData, Status: "SOMETHING NEW", StartPhase: 4},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestRefusalsHaveTheirCodes(t *testing.T) {
	for result, want := range map[string]Code{
		"Node shutdown would cause system crash: Permanent error: Application error":                      WouldCrash,
		"Operation not allowed while nodes are starting or stopping.: Permanent error: Application error": StartingOrStopping,
		"322-Invalid node(s) specified for new nodegroup":                                                 322,
		"Something new": 0,
	} {
		err := replying(t, "stop reply\nresult: "+result+"\n\n").Stop(t.Context(), 3)
		if !IsRefusal(err) || CodeOf(err) != want || !strings.Contains(err.Error(), result) {
			t.Errorf("%s: got %v with code %d, want %d", result, err, CodeOf(err), want)
		}
	}
}

func TestBadRepliesAreErrorsButNoRefusals(t *testing.T) {
	for reply, want := range map[string]string{
		"result: Unknown command, 'stop v2'\n\n":              "Unknown command",
		"result: Ok\n\n":                                      "begins with",
		"Authorization failed\nError: Requires TLS\n\n":       "Authorization failed",
		"start backup reply\nresult: Ok\n\n":                  "begins with",
		"stop reply\nstopped: 1\n\n":                          "no result",
		"stop reply\n" + strings.Repeat("x", 2*maxLine):       "line longer",
		"stop reply\n" + strings.Repeat("a: b\n", maxReply/4): "reply is longer",
	} {
		err := replying(t, reply).Stop(t.Context(), 3)
		if err == nil || IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", reply, err, want)
		}
	}
}

func TestATornReplyIsAnError(t *testing.T) {
	for length := range len(status) {
		if nodes, err := replying(t, status[:length]).Status(t.Context()); err == nil {
			t.Fatalf("got %v from %d bytes", nodes, length)
		}
	}
	config := strings.TrimRight(configReply(7), "=\n")
	for length := range len(config) {
		if generation, err := replying(t, config[:length]).Generation(t.Context()); err == nil {
			t.Fatalf("got generation %d from %d bytes", generation, length)
		}
	}
}

func TestALateReplyIsNotTheNextAnswer(t *testing.T) {
	impatient, giveUp := context.WithCancel(t.Context())
	release := make(chan struct{})
	c := serve(t, func(request string) string {
		if strings.Contains(request, `"3"`) {
			giveUp()
			<-release
			return "stop reply\nresult: Ok\n\n"
		}
		close(release)
		return "stop reply\nresult: Node shutdown would cause system crash\n\n"
	})
	if err := c.Stop(impatient, 3); !errors.Is(err, context.Canceled) {
		t.Errorf("the first stop: %v", err)
	}
	if err := c.Stop(t.Context(), 4); CodeOf(err) != WouldCrash {
		t.Errorf("the second stop: %v", err)
	}
}

func FuzzReply(f *testing.F) {
	f.Add(status)
	f.Add("node status\nresult: 5028-Node shutdown would cause system crash\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		reply, err := readReply(bufio.NewReaderSize(strings.NewReader(text), maxLine), "node status")
		if err != nil {
			return
		}
		if !strings.HasPrefix(text, "node status") || !strings.Contains(strings.ReplaceAll(text, "\r", ""), "\n\n") {
			t.Error("a reply without its header or its end was accepted")
		}
		if reply.result() == nil && !strings.Contains(text, "Ok") {
			t.Error("a reply passed for a success")
		}
		nodes, _ := nodesOf(reply)
		for _, n := range nodes {
			if n.Status == "" || n.Grouped && n.Status != Started {
				t.Errorf("got %+v", n)
			}
		}
	})
}
