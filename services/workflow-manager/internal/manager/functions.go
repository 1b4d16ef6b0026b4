package manager

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/workflow/codestore"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

// codeGrace is how long code stays without a function. It is for those who apply the ConfigMap
// themselves, and for `kubectl replace --force`; codestore.Store does not depend on it.
const codeGrace = 10 * time.Second

func (m *manager) reconcileFunction(ctx context.Context, name key) error {
	stored := m.functions.Get(name)
	if stored == nil {
		return nil
	}
	updated := stored.DeepCopy()
	updated.Status = plan.FunctionStatus(stored, m.stored(stored), m.loadError(stored))
	return service.UnlessBehind(controller.WriteStatus(ctx, m.service, stored, updated))
}

func (m *manager) loadError(function *serverless.Function) string {
	for _, name := range slices.Sorted(slices.Values(m.workflowsCalling(function))) {
		if runtime := m.runtimes.Get(service.Beside(function, name)); runtime != nil {
			if cause := plan.LoadError(function, runtime, m.podsOf(service.KeyOf(runtime))); cause != "" {
				return cause
			}
		}
	}
	return ""
}

// isLastGood reports whether pods run this code in place of a function's new code. They could not be restarted without it.
func (m *manager) isLastGood(name key) bool {
	return slices.ContainsFunc(m.podsWith(name), func(pod *plan.Pod) bool {
		for function, digest := range pod.Digests {
			if codestore.Name(digest) == name.Name && m.functions.Has(service.Beside(pod, function)) {
				return true
			}
		}
		return false
	})
}

func (m *manager) reconcileCode(ctx context.Context, name key) error {
	stored, referred := m.code.Get(name), len(m.referrers(name)) > 0
	if _, isCode := codestore.DigestOf(name.Name); stored == nil || referred || !isCode {
		m.unused.Delete(name)
		return nil
	}
	if m.isLastGood(name) {
		m.unused.Delete(name)
		m.codeWork.AddAfter(codeGrace/5, name)
		return nil
	}
	if wait := codeGrace - time.Since(m.unused.since(stored)); wait > 0 {
		m.codeWork.AddAfter(wait, name)
		return nil
	}
	return codestore.Collect(ctx, m.service.Client, stored, func() (found bool, err error) {
		functions := &serverless.FunctionList{}
		err = service.ListPages(ctx, m.service.Client, functions, func() {
			found = found || slices.ContainsFunc(functions.Items, func(f serverless.Function) bool { return codeOf(&f) == name })
		}, client.InNamespace(name.Namespace))
		if err != nil {
			return false, fmt.Errorf("list the functions: %w", err)
		}
		if found {
			// If it goes again before the watch has shown it, nothing else would bring us back.
			m.codeWork.AddAfter(codeGrace, name)
		}
		return found, nil
	})
}

// unusedCode holds a sighting for each ConfigMap of code that no function refers to.
type unusedCode struct{ sync.Map }

type sighting struct {
	version string
	at      time.Time
}

// since returns when this version of the code was first seen unused.
func (u *unusedCode) since(c *code) time.Time {
	if earlier, ok := u.Load(service.KeyOf(c)); ok && earlier.(sighting).version == c.ResourceVersion {
		return earlier.(sighting).at
	}
	now := time.Now()
	u.Store(service.KeyOf(c), sighting{c.ResourceVersion, now})
	return now
}
