//go:build e2e && linux

package ndb

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	ndbv1 "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/ndb/node"
)

const fingerprintAnnotation = "bitflow.com/fingerprint"

// state is an Ndb at one moment. Its condition Ready is empty unless it is about the current spec.
type state struct {
	ndbv1.Ndb
	ready metav1.Condition
}

func (s state) isReady() bool { return s.ready.Status == metav1.ConditionTrue }

func (s state) warns(pattern string) bool {
	return slices.ContainsFunc(s.Status.Warnings, regexp.MustCompile(pattern).MatchString)
}

// follow shows each state that the Ndb takes on to a function, until that has seen enough. It logs them, and misses none.
func (c cluster) follow(t testing.TB, goal string, enough func(state) bool) state {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), suite.Patience)
	defer cancel()
	changes, err := dynamic.NewForConfigOrDie(suite.Bed.RESTConfig()).Resource(ndbv1.GroupVersion.WithResource("ndbs")).Namespace(namespace).
		Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + string(c)})
	check(t, err)
	defer changes.Stop()
	last := ""
	for change := range changes.ResultChan() {
		if change.Type == watch.Error {
			break
		}
		text, err := json.Marshal(change.Object)
		check(t, err)
		var now state
		check(t, json.Unmarshal(text, &now.Ndb))
		if ready := meta.FindStatusCondition(now.Status.Conditions, "Ready"); ready != nil && ready.ObservedGeneration == now.Generation {
			now.ready = *ready
		}
		if summary := fmt.Sprintf("%s: %s %v", cmp.Or(now.ready.Reason, "not yet seen"), now.ready.Message, now.Status.Warnings); summary != last {
			t.Logf("%s %s is %s", time.Now().Format("15:04:05.0"), c, summary)
			last = summary
		}
		if enough(now) {
			return now
		}
	}
	t.Fatalf("%s is %s, want %s", c, last, goal)
	return state{}
}

func (c cluster) awaitReady(t testing.TB) state {
	t.Helper()
	return c.follow(t, "Ready", state.isReady)
}

// awaitTrouble waits until it is not Ready, and the reason or the message has each of these texts.
func (c cluster) awaitTrouble(t testing.TB, texts ...string) state {
	t.Helper()
	return c.follow(t, fmt.Sprintf("not Ready, with %q", texts), func(now state) bool {
		return now.ready.Status == metav1.ConditionFalse &&
			!slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(now.ready.Reason+": "+now.ready.Message, text) })
	})
}

// converge follows a change until the cluster is Ready with it, and shows each state on the way to a function, if there is one.
// The annotation has to change first, and the fingerprint in the status only when no node is left to restart.
func (c cluster) converge(t *testing.T, before string, visit func(state)) state {
	t.Helper()
	announced, livesAtChange := false, ""
	end := c.follow(t, "Ready", func(now state) bool {
		switch {
		case now.Status.Fingerprint == before:
			announced = announced || now.Annotations[fingerprintAnnotation] != before
		case livesAtChange == "":
			livesAtChange = c.lives(t, "")
		}
		if visit != nil && !now.isReady() {
			visit(now)
		}
		return now.isReady()
	})
	if !announced || end.Status.Fingerprint == before {
		t.Errorf("the fingerprint was %q and is %q, and the annotation was ahead of it: %t", before, end.Status.Fingerprint, announced)
	}
	same(t, "the annotation, beside the status", end.Annotations[fingerprintAnnotation], end.Status.Fingerprint)
	same(t, "the nodes when the status got its fingerprint, beside those at the end", livesAtChange, c.lives(t, ""))
	c.mustRunGeneration(t, end.Status.Config.Generation)
	return end
}

// change makes an edit that restarts nodes, and is converge otherwise.
func (c cluster) change(t *testing.T, spec string, visit func(state)) state {
	t.Helper()
	before := c.get(t).Status.Fingerprint
	c.edit(t, "%s", spec)
	return c.converge(t, before, visit)
}

func (c cluster) mustRunGeneration(t *testing.T, generation int64) {
	t.Helper()
	c.mustConfigure(t, "ConfigGenerationNumber", generation)
	for _, pod := range slices.Concat(c.pods(t, node.Management), c.pods(t, node.Data)) {
		same(t, "the generation of "+pod.Name, int64(metric(t, pod.Name, "ndb_config_generation")), generation)
	}
}

func (c cluster) mustConfigure(t *testing.T, name string, value any) {
	t.Helper()
	config := suite.Field(t, "configmap/"+c.own("config"), `{.data.config\.ini}`)
	if !regexp.MustCompile(fmt.Sprintf(`(?mi)^%s *= *%v$`, name, value)).MatchString(config) {
		t.Errorf("config.ini lacks %s=%v:\n%s", name, value, config)
	}
}
