package service

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func versioned(name, version string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

// scripted stands in for an API server at one version, whose watches send these events in turn and then time out.
func scripted(now string, watches [][]watch.Event) *toolscache.ListWatch {
	return &toolscache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			return &corev1.SecretList{ListMeta: metav1.ListMeta{ResourceVersion: now}}, nil
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
			events := watch.NewRaceFreeFake()
			if len(watches) > 0 {
				for _, event := range watches[0] {
					events.Action(event.Type, event.Object)
				}
				watches = watches[1:]
			}
			events.Stop()
			return events, nil
		},
	}
}

func TestAFeedCatchesUpOnlyWithProof(t *testing.T) {
	event := func(kind watch.EventType, version string) watch.Event {
		return watch.Event{Type: kind, Object: versioned("a", version)}
	}
	expired := watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("too old").ErrStatus}
	const proven, behind, unproven = "proven", "behind", "unproven"
	// The feed is at version 10, and a second later at the one that arrives.
	for name, c := range map[string]struct {
		now, arrives string
		watches      [][]watch.Event
		want         string
	}{
		"nothing at all has been written":      {"10", "10", nil, proven},
		"only other kinds have been written":   {"20", "10", [][]watch.Event{{event(watch.Bookmark, "20")}}, proven},
		"the first bookmark comes too early":   {"20", "10", [][]watch.Event{{event(watch.Bookmark, "19")}, {event(watch.Bookmark, "21")}}, proven},
		"a change arrives":                     {"20", "15", [][]watch.Event{{event(watch.Added, "15"), event(watch.Bookmark, "20")}}, proven},
		"a later change needs no bookmark":     {"20", "100", [][]watch.Event{{event(watch.Modified, "100")}}, proven},
		"a deletion does not arrive":           {"20", "15", [][]watch.Event{{event(watch.Added, "15"), event(watch.Deleted, "16"), event(watch.Bookmark, "20")}}, behind},
		"nor a change that an early probe saw": {"20", "10", [][]watch.Event{{event(watch.Added, "15")}, {event(watch.Bookmark, "20")}}, behind},
		"no bookmark comes":                    {"20", "10", nil, unproven},
		"the bookmarks stay behind":            {"20", "10", [][]watch.Event{{event(watch.Bookmark, "19")}}, unproven},
		"the feed's version has expired":       {"20", "10", [][]watch.Event{{expired}, {event(watch.Bookmark, "20")}}, unproven},
		"etcd was restored from a backup":      {"9", "10", nil, unproven},
		"versions have no order":               {"x", "10", nil, unproven},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := scripted(c.now, c.watches)
				f := &Feed{source: func(string) *toolscache.ListWatch { return server }}
				f.version.Store(new("10"))
				defer time.AfterFunc(time.Second, func() { f.version.Store(&c.arrives) }).Stop()
				got, err := proven, f.CatchUp(t.Context(), "default")
				if errors.Is(err, ErrBehind) {
					got = behind
				} else if err != nil {
					got = unproven
				}
				if got != c.want {
					t.Errorf("got %s (%v), want %s", got, err, c.want)
				}
			})
		})
	}
}

func TestAFeedRemovesWhatANewListLacksBeforeItTakesItsVersion(t *testing.T) {
	var calls []string
	f := &Feed{known: map[types.NamespacedName]string{}}
	note := func(what string) {
		if version := f.version.Load(); version != nil {
			calls = append(calls, what+" at "+*version)
		}
	}
	f.set = func(object client.Object) { note("set " + object.GetName()) }
	f.remove = func(key types.NamespacedName) { note("remove " + key.Name) }
	store := feedStore{f}
	// list does as a reflector would. It gets one object to a page, and then an error if there is no version.
	list := func(version string, objects ...*corev1.Secret) error {
		source := &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			page := len(options.Continue)
			if page == len(objects) && version == "" {
				return nil, errors.New("the list has expired")
			} else if page == len(objects) {
				return &corev1.SecretList{ListMeta: metav1.ListMeta{ResourceVersion: version}}, nil
			}
			return &corev1.SecretList{ListMeta: metav1.ListMeta{Continue: options.Continue + "."}, Items: []corev1.Secret{*objects[page]}}, nil
		}}
		listed, err := inPages(source, f.relist).ListWithContext(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return err
		}
		return store.Replace(nil, listed.(metav1.ListInterface).GetResourceVersion())
	}
	err := errors.Join(list("3", versioned("a", "1"), versioned("b", "2"), versioned("same", "3")), store.Add(versioned("c", "4")), store.Delete(versioned("a", "5")))
	if list("", versioned("brief", "6")) == nil {
		t.Error("a list that broke off counts as whole")
	}
	err = errors.Join(err, list("9", versioned("b", "8"), versioned("c", "4"), versioned("same", "3")))
	want := []string{"set c at 3", "remove a at 4", "set brief at 5", "set b at 5", "remove brief at 5"}
	if !slices.Equal(want, calls) || err != nil || *f.version.Load() != "9" {
		t.Errorf("error %v at version %s; (-want +got):\n%s", err, *f.version.Load(), cmp.Diff(want, calls))
	}
}
