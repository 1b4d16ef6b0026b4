package sdk

import (
	"testing"
	"testing/synctest"
)

func TestNoInputPassesItsMarkerBeforeTheStateIsSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const inputs = 3
		var a alignment
		for range 2 {
			save, passed := make(chan error), make(chan error, inputs)
			for arrived := 1; arrived <= inputs; arrived++ {
				go func() { passed <- a.arrive(t.Context(), inputs, func() error { return <-save }) }()
				if synctest.Wait(); len(passed) > 0 {
					t.Fatalf("an input went on after %d of %d markers, with nothing saved", arrived, inputs)
				}
			}
			save <- nil
			for range inputs {
				check(t, <-passed)
			}
		}
	})
}
