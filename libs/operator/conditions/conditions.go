// Package conditions puts into a status why an object is not as it should be.
package conditions

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reasons that the resources of all controllers share.
const (
	ReasonStarting  = "Starting"
	ReasonNameTaken = "NameTaken"
	ReasonRefused   = "Refused"
)

// MaxMessage is far below what a condition may hold.
const MaxMessage = 4 << 10

// Fault is why a condition is False. The zero value is none.
type Fault struct{ Reason, Message string }

// Faultf formats a fault's message.
func Faultf(reason, format string, args ...any) Fault {
	return Fault{reason, fmt.Sprintf(format, args...)}
}

// None reports whether all is well.
func (f Fault) None() bool { return f.Reason == "" }

// Err returns the fault as an error, or nil.
func (f Fault) Err() error {
	if f.None() {
		return nil
	}
	return faultError(f)
}

type faultError Fault

func (e faultError) Error() string { return e.Message }

// FaultOf separates what belongs in a status from what is merely to be tried again.
func FaultOf(err error) (Fault, error) {
	if fault, ok := errors.AsType[faultError](err); ok {
		return Fault(fault), nil
	}
	return Fault{}, err
}

// FaultIn returns what one of the conditions holds.
func FaultIn(conditions []metav1.Condition, kind string) Fault {
	switch condition := meta.FindStatusCondition(conditions, kind); {
	case condition == nil:
		return Fault{ReasonStarting, "it has no status yet"}
	case condition.Status != metav1.ConditionTrue:
		return Fault{condition.Reason, condition.Message}
	}
	return Fault{}
}

// Set makes a condition False for the fault, or else True for the reason. It leaves the others to their owners.
func Set(conditions *[]metav1.Condition, kind string, generation int64, fault Fault, reason, message string) {
	condition := metav1.Condition{Type: kind, ObservedGeneration: generation, Status: metav1.ConditionTrue, Reason: reason, Message: message}
	if !fault.None() {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, fault.Reason, fault.Message
	}
	condition.Message = Clip(condition.Message, MaxMessage)
	meta.SetStatusCondition(conditions, condition)
}

// Clip shortens a text that users have a say in.
func Clip(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length], "") + "…"
}
