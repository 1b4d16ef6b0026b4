package service

import (
	"testing"
	"time"

	"k8s.io/client-go/tools/leaderelection"
)

func TestAStandbyTakesOverWithinThePromisedTime(t *testing.T) {
	// It may see the last renewal one try late, and the expiry one try late too.
	longestTry := retryPeriod + retryPeriod*(100*leaderelection.JitterFactor)/100
	if worst := leaseDuration + 2*longestTry; worst > 20*time.Second {
		t.Errorf("it may take %v", worst)
	}
}
