//go:build e2e && linux

package ndb

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/ndb/node"
)

// mustHaveReplaced says for each type of node whether all its pods are new, or none.
func (c cluster) mustHaveReplaced(t *testing.T, before map[string]types.UID, replaced map[node.Type]bool) {
	t.Helper()
	for set, want := range replaced {
		for name, uid := range c.uids(t, set) {
			same(t, name+" is a new pod", uid != before[name], want)
		}
	}
}

func (c cluster) config(t *testing.T) {
	began, pods, generation := time.Now(), c.uids(t, ""), c.get(t).Status.Config.Generation
	c.whileServing(t, func() {
		end := c.change(t, `{ndbd: {datamemory: 120MB, config: {MaxNoOfTables: 200}}}`, nil)
		same(t, "the generation", end.Status.Config.Generation, generation+1)
	})
	c.mustConfigure(t, "MaxNoOfTables", 200)
	c.mustHaveRolled(t, began)
	c.mustHaveReplaced(t, pods, map[node.Type]bool{node.Management: true, node.Data: false, node.SQL: true})
	c.mustKnowTheCluster(t, c.own("mysqld"), 1)
}

func (c cluster) killed(t *testing.T) {
	began := time.Now()
	c.whileServing(t, func() { c.changeInterrupted(t, `{ndbd: {config: {MaxNoOfTables: 210}}}`) })
	c.mustHaveRolled(t, began)
}

func (c cluster) upgrade(t *testing.T) {
	if !canUpgrade {
		t.Skip("NDB_UPGRADE_IMAGE names no image")
	}
	suite.NeedImages(t, nextImage)
	began, pods := time.Now(), c.uids(t, "")
	c.whileServing(t, func() {
		same(t, "the version", c.changeInterrupted(t, running(nextImage)).Status.Version, versionOf(nextImage))
	})
	c.mustHaveRolled(t, began)
	c.mustHaveReplaced(t, pods, map[node.Type]bool{node.Management: true, node.Data: true, node.SQL: true})
	for _, pod := range c.pods(t, "") {
		same(t, "the image of "+pod.Name, pod.Spec.Containers[0].Image, nextImage)
	}
	if release := func(image string) string { return image[strings.LastIndex(image, ":"):strings.LastIndex(image, ".")] }; release(firstImage) != release(nextImage) {
		suite.MustRefuse(t, c.String(), asJSON(t, running(firstImage)), "an older one cannot read")
	}
}

func (c cluster) secondEdit(t *testing.T) {
	generation, edited := c.get(t).Status.Config.Generation, false
	c.whileServing(t, func() {
		end := c.change(t, `{ndbd: {config: {MaxNoOfTables: 220}}}`, func(now state) {
			if !edited && strings.Contains(now.ready.Message, c.own("ndbd-")) {
				c.edit(t, `{ndbd: {config: {MaxNoOfTables: 230}}}`)
				edited = true
			}
		})
		same(t, "the generation", end.Status.Config.Generation, generation+2)
	})
	same(t, "the second edit was made in mid-roll", edited, true)
	c.mustConfigure(t, "MaxNoOfTables", 230)
	c.mustKnowTheCluster(t, c.own("mysqld"), 1)
}

// nodeDown leaves one data node without a place to run. The next edit has to begin with that one.
func (c cluster) nodeDown(t *testing.T) {
	fingerprint, before := c.get(t).Status.Fingerprint, c.lives(t, node.Data)
	c.whileServing(t, func() {
		c.edit(t, `{ndbd: {nodeSelector: {rack: none}}}`)
		var down string
		suite.Eventually(t, func() error {
			for _, pod := range c.pods(t, node.Data) {
				if pod.Spec.NodeSelector["rack"] == "none" {
					down = pod.Name
					return nil
				}
			}
			return errors.New("no data node has the new selector")
		})
		c.awaitTrouble(t, down, "selector")
		c.mustHaveSpared(t, before, down)

		c.edit(t, `{ndbd: {nodeSelector: null, resources: {requests: {cpu: 30m}}}}`)
		c.converge(t, fingerprint, nil)
	})
	for _, pod := range c.pods(t, node.Data) {
		same(t, "the CPU of "+pod.Name, pod.Spec.Containers[0].Resources.Requests.Cpu().String(), "30m")
	}
}

// mustHaveSpared expects all data nodes but one to have the lives that they had.
func (c cluster) mustHaveSpared(t *testing.T, lives, down string) {
	t.Helper()
	for _, pod := range c.pods(t, node.Data) {
		if pod.Name != down && !slices.Contains(strings.Fields(lives), life(t, pod.Name)) {
			t.Errorf("%s has restarted while %s is down", pod.Name, down)
		}
	}
}

// badSetting passes the management nodes, so they have to roll again while a data node is down.
func (c cluster) badSetting(t *testing.T) {
	needFaults(t)
	fingerprint, before := c.get(t).Status.Fingerprint, c.lives(t, node.Data)
	c.whileServing(t, func() {
		c.edit(t, `{ndbd: {datamemory: 2000GB}}`)
		trouble := c.awaitTrouble(t, c.own("ndbd-"), "Memory allocation failure")
		c.mustHaveSpared(t, before, regexp.MustCompile(c.own(`ndbd-\d+`)).FindString(trouble.ready.Message))
		c.edit(t, `{ndbd: {datamemory: 130MB}}`)
		c.converge(t, fingerprint, nil)
	})
}

func (c cluster) hungStart(t *testing.T) {
	needFaults(t)
	began, pod := time.Now(), c.pod(node.Data, 1)
	hangNextStart(t, pod)
	c.whileServing(t, func() { c.change(t, `{ndbd: {startTimeoutSeconds: 8, config: {MaxNoOfTables: 240}}}`, nil) })
	c.edit(t, `{ndbd: {startTimeoutSeconds: null}}`)
	c.mustHaveRolled(t, began)
	starts := c.history(t, began).with("id", "4")
	if len(starts.named("ndbd-hang")) != 1 || len(starts.named("ndbd-start")) != 2 {
		t.Errorf("want a start that hangs, and one more:\n%s", starts)
	}
	hung := regexp.MustCompile(`(?i)hung|hang|kill|phase`)
	suite.Eventually(t, func() error {
		events := suite.Field(t, "events", `{range .items[*]}{.reason} {.message}{"\n"}{end}`, "--field-selector=involvedObject.name="+string(c))
		if !slices.ContainsFunc(strings.Split(events, "\n"), func(e string) bool { return strings.Contains(e, pod) && hung.MatchString(e) }) {
			return fmt.Errorf("no Event tells of the hung start:\n%s", events)
		}
		return nil
	})
}

func (c cluster) initial(t *testing.T) {
	began, pods := time.Now(), c.uids(t, "")
	c.whileServing(t, func() { c.change(t, `{ndbd: {config: {NoOfFragmentLogFiles: 5}}}`, nil) })
	c.mustHaveRolled(t, began)
	c.mustHaveReplaced(t, pods, map[node.Type]bool{node.Data: true})
	if objects := suite.Kubectl(t, "get", "sts,pods,configmaps", "--output=yaml"); strings.Contains(objects, "--initial") {
		t.Error("an object has --initial")
	}

	// Neither a new process nor a new pod wipes the node again. The process comes back while its failure is still being handled.
	wiped := time.Now()
	old, command := dataProcess(node.FirstDataID)
	if !slices.Contains(command, "--initial") {
		t.Fatalf("the node was started as %q", command)
	}
	c.whileServing(t, func() {
		check(t, syscall.Kill(old, syscall.SIGKILL))
		suite.Eventually(t, func() error {
			if pid, _ := dataProcess(node.FirstDataID); pid == 0 || pid == old || metric(t, c.pod(node.Data, 0), "ndb_up") != 1 {
				return errors.New("the node that was killed is not up again")
			}
			return nil
		})
		replace(t, c.pod(node.Data, 1))
	})
	for _, id := range []int{node.FirstDataID, node.FirstDataID + 1} {
		if pid, command := dataProcess(id); pid == 0 || slices.Contains(command, "--initial") {
			t.Errorf("node %d runs as %q", id, command)
		}
	}
	if !official {
		same(t, "the initial starts", len(c.history(t, began).with("initial", "true")), len(c.pods(t, node.Data)))
		same(t, "the later starts were initial", c.history(t, wiped).named("ndbd-start").values("initial"), "false false")
	}
}
