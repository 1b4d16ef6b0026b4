package link

import "errors"

// A Code is one of NDB's errors, by its real number.
type Code int

// The errors that the stand-ins give.
const (
	WrongNodeCount   Code = 320
	AlreadyInGroup   Code = 322
	GroupNotStarted  Code = 324
	UndefinedNode    Code = 325
	BackupRunning    Code = 1302
	BackupFileError  Code = 1325
	BackupInUpgrade  Code = 1329
	BackupExists     Code = 1350
	NoContact        Code = 5000
	WrongProcessType Code = 5002
	SendFailed       Code = 5005
	NodeStopping     Code = 5026
	SystemStopping   Code = 5027
	WouldCrash       Code = 5028
	NoDataNodes      Code = 5030
	NodesInMotion    Code = 5063
)

// Clients tell some errors by their text alone, so it is the real server's.
var texts = map[Code]string{
	WrongNodeCount:   "Invalid no of nodes specified for new nodegroup",
	AlreadyInGroup:   "Invalid node(s) specified for new nodegroup, node already in nodegroup",
	GroupNotStarted:  "Invalid node(s) specified for new nodegroup, no node in nodegroup is started",
	UndefinedNode:    "Invalid node(s) specified for new nodegroup, node ID invalid or undefined",
	BackupRunning:    "A backup is already running",
	BackupFileError:  "File or scan error",
	BackupInUpgrade:  "Backup during software upgrade not supported",
	BackupExists:     "Backup failed: file already exists (use 'START BACKUP <backup id>')",
	NoContact:        "No contact with the process (dead ?).",
	WrongProcessType: "The process has wrong type. Expected a DB process.",
	SendFailed:       "Send to process or receive failed.",
	NodeStopping:     "Node shutdown in progress",
	SystemStopping:   "System shutdown in progress",
	WouldCrash:       "Node shutdown would cause system crash",
	NoDataNodes:      "No contact with database nodes",
	NodesInMotion:    "Operation not allowed while nodes are starting or stopping.",
}

// Error ends in the error's status and class, as on the wire, so a client cannot match the whole text.
func (c Code) Error() string {
	switch c {
	case BackupExists:
		return texts[c] + ": Temporary error: Temporary Resource error"
	case BackupFileError:
		return texts[c] + ": Permanent error: Internal error"
	}
	return texts[c] + ": Permanent error: Application error"
}

// CodeOf takes an error without a code for a broken link.
func CodeOf(err error) Code {
	code := SendFailed
	errors.As(err, &code)
	return code
}
