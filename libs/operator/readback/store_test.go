package readback_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/operator/readback"
)

var step = types.NamespacedName{Namespace: "n", Name: "step"}

// version reads "uid@resourceVersion". The UID "foreign" is not ours.
func version(text string) *metav1.ObjectMeta {
	uid, resourceVersion, _ := strings.Cut(text, "@")
	return &metav1.ObjectMeta{Namespace: "n", Name: "object", UID: types.UID(uid), ResourceVersion: resourceVersion}
}

func ownerOf(object *metav1.ObjectMeta) readback.Owner {
	if object.UID == "foreign" {
		return readback.Owner{}
	}
	return readback.Owner{Subject: step, Part: "pod"}
}

func TestStore(t *testing.T) {
	for name, c := range map[string]struct {
		events []string
		// live is what reads without a cache find, one after the other.
		live []string
		want string
	}{
		"a write shows at once":                       {events: []string{"saw a@1"}, want: "a@1"},
		"a watch that is behind does not undo it":     {events: []string{"saw a@10", "watched a@9"}, want: "a@10"},
		"a slow reply does not undo the watch":        {events: []string{"watched a@10", "saw a@9"}, want: "a@10"},
		"a predecessor's deletion does not remove it": {events: []string{"saw b@3", "watched a@1", "deleted a@2"}, want: "b@3"},
		"its own does, at whatever version":           {events: []string{"saw a@3", "deleted a@1"}},
		"the watch may go back on its own word":       {events: []string{"watched a@9", "watched b@2"}, want: "b@2"},
		"what is not ours is not kept":                {events: []string{"watched a@1", "watched foreign@2"}},
		"what the watch confirms is never read":       {events: []string{"saw a@1", "watched a@1", "saw a@1", "wait"}, want: "a@1"},
		"what came and went unwatched is dropped":     {events: []string{"saw a@1", "wait"}, live: []string{"gone"}},
		"a failed read is no deletion":                {events: []string{"saw a@1", "wait"}, live: []string{"error"}, want: "a@1"},
		"reading goes on until there is an answer":    {events: []string{"saw a@1", "wait", "wait", "wait"}, live: []string{"error", "a@1", "b@2"}, want: "b@2"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				live := make(chan string, len(c.live))
				for _, answer := range c.live {
					live <- answer
				}
				close(live)
				changes := make(chan string, 100)
				store := readback.New(ownerOf, func(context.Context, types.NamespacedName) (*metav1.ObjectMeta, error) {
					switch answer := <-live; answer {
					case "gone":
						return nil, apierrors.NewNotFound(schema.GroupResource{}, "object")
					case "":
						t.Error("one read too many")
						fallthrough
					case "error":
						return nil, errors.New("no answer")
					default:
						return version(answer), nil
					}
				}, func(step types.NamespacedName, pods ...string) { changes <- step.Name + "/" + pods[0] })

				for _, event := range c.events {
					before, reported := store.Get("n", "object"), len(changes)
					switch verb, object, _ := strings.Cut(event, " "); verb {
					case "saw":
						store.Saw(version(object))
					case "wait":
						<-time.After(31 * time.Second) // on the bubble's clock, so at once
						synctest.Wait()
					default:
						store.Watched(version(object), verb == "deleted")
					}
					if changed := store.Get("n", "object") != before; changed != (len(changes) > reported) {
						t.Errorf("%q changed the store: %t, and reported %d changes", event, changed, len(changes)-reported)
					}
				}

				var want []*metav1.ObjectMeta
				if c.want != "" {
					want = append(want, version(c.want))
				}
				if diff := cmp.Diff(want, store.Of(step, "pod")); diff != "" {
					t.Errorf("objects (-want +got):\n%s", diff)
				}
				if len(store.All()) != len(want) || len(store.Parts(step)) != len(want) || len(live) > 0 {
					t.Errorf("got all %v, pods %v and %d reads left, want %d, %[4]d and none", store.All(), store.Parts(step), len(live), len(want))
				}
			})
		})
	}
}
