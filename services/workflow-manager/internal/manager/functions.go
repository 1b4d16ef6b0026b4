package manager

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/workflow/codestore"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

// codeGrace is how long code stays without a function. It is for those who apply the ConfigMap
// themselves, and for `kubectl replace --force`; codestore.Store does not depend on it.
const codeGrace = 10 * time.Second

func (t *term) reconcileFunction(ctx context.Context, name key) error {
	t.world.mu.RLock()
	stored := t.world.functions.get(name)
	function := stored.DeepCopy()
	if stored != nil {
		function.Status = plan.FunctionStatus(stored, t.world.stored(stored))
	}
	t.world.mu.RUnlock()
	if stored == nil || equality.Semantic.DeepEqual(function.Status, stored.Status) {
		return nil
	}
	return service.UnlessBehind(t.service.Client.Status().Update(ctx, function))
}

func (t *term) reconcileCode(ctx context.Context, name key) error {
	t.world.mu.RLock()
	stored, referred := t.world.code.get(name), len(t.world.referrers[name]) > 0
	t.world.mu.RUnlock()
	if _, isCode := codestore.DigestOf(name.Name); stored == nil || referred || !isCode {
		t.unused.Delete(name)
		return nil
	}
	if wait := codeGrace - time.Since(t.unused.since(stored)); wait > 0 {
		time.AfterFunc(wait, func() { t.world.codeWork.Add(name) })
		return nil
	}
	return codestore.Collect(ctx, t.service.Client, stored, func() (found bool, err error) {
		functions := &serverless.FunctionList{}
		err = service.ListPages(ctx, t.service.Client, functions, func() {
			found = found || slices.ContainsFunc(functions.Items, func(f serverless.Function) bool { return codeOf(&f) == name })
		}, client.InNamespace(name.Namespace))
		if err != nil {
			return false, fmt.Errorf("list the functions: %w", err)
		}
		if found {
			// If it goes again before the watch has shown it, nothing else would bring us back.
			time.AfterFunc(codeGrace, func() { t.world.codeWork.Add(name) })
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
	if earlier, ok := u.Load(keyOf(c)); ok && earlier.(sighting).version == c.ResourceVersion {
		return earlier.(sighting).at
	}
	now := time.Now()
	u.Store(keyOf(c), sighting{c.ResourceVersion, now})
	return now
}
