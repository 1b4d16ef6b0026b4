package mgm

import (
	"errors"
	"strconv"
	"strings"
)

// Code is NDB's number for an error.
type Code int

// The codes that a stop can be refused with.
const (
	NoContact          Code = 5000
	NodeShuttingDown   Code = 5026
	SystemShuttingDown Code = 5027
	// WouldCrash means that the cluster cannot run without the node.
	WouldCrash         Code = 5028
	NoDataNodes        Code = 5030
	StartingOrStopping Code = 5063
)

// phrases give the codes away, since a refused stop has only a text.
var phrases = []struct {
	text string
	code Code
}{
	{"would cause system crash", WouldCrash},
	{"starting or stopping", StartingOrStopping},
	{"node shutdown in progress", NodeShuttingDown},
	{"system shutdown in progress", SystemShuttingDown},
	{"no contact with the process", NoContact},
	{"no contact with database nodes", NoDataNodes},
}

// Refusal is a management node's answer that a command has failed. After any other error, the command may yet be carried out.
type Refusal struct {
	// Code is 0 if it is not known.
	Code Code
	// Reason is in the management node's words.
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// IsRefusal reports whether an error is one.
func IsRefusal(err error) bool {
	var refusal *Refusal
	return errors.As(err, &refusal)
}

// CodeOf returns that of a refusal, and 0 for any other error.
func CodeOf(err error) Code {
	var refusal *Refusal
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	return 0
}

func refusalOf(result string) *Refusal {
	number, _, _ := strings.Cut(result, "-")
	if code, err := strconv.Atoi(number); err == nil {
		return &Refusal{Code(code), result}
	}
	for _, phrase := range phrases {
		if strings.Contains(strings.ToLower(result), phrase.text) {
			return &Refusal{phrase.code, result}
		}
	}
	return &Refusal{Reason: result}
}
