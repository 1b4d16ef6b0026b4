package mgmd

import (
	"fmt"

	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// A rule says what an argument must be. Without flags it is a required number.
type rule int

const (
	number   rule = 0
	text     rule = 1
	optional rule = 2
)

type rules map[string]rule

var commands = map[string]struct {
	run       func(*session, arguments) string
	arguments rules
}{
	"get version":       {(*session).getVersion, nil},
	"set clientversion": {acknowledge("set clientversion reply"), rules{"major": number, "minor": number, "build": number}},
	"check connection":  {acknowledge("check connection reply"), nil},
	"get mgmd nodeid":   {(*session).getOwnID, nil},
	"get status":        {(*session).getStatus, rules{"types": optional | text}},
	"get config_v2":     {(*session).getConfig, rules{"version": number, "nodetype": optional, "node": optional, "from_node": optional}},
	"get nodeid": {(*session).getNodeID, rules{
		"version": number, "nodetype": number, "user": text, "password": text, "public key": text, "transporter": optional | text,
		"nodeid": optional, "timeout": optional, "name": optional | text, "endian": optional | text, "log_event": optional,
	}},
	"end session":      {(*session).endSession, nil},
	"start":            {(*session).start, rules{"node": number}},
	"stop v2":          {(*session).stop, rules{"node": text, "abort": number, "force": optional}},
	"stop all":         {(*session).stopAll, rules{"abort": number, "stop": optional | text}},
	"restart node v2":  {(*session).restart, rules{"node": text, "initialstart": optional, "nostart": optional, "abort": optional, "force": optional}},
	"create nodegroup": {(*session).createGroup, rules{"nodes": text}},
	"start backup":     {(*session).startBackup, rules{"completed": optional, "backupid": optional, "backuppoint": optional}},

	link.HelloCommand:     {(*session).hello, rules{"id": number, "port": number, "version": text}},
	link.DirectoryCommand: {(*session).directory, nil},
}

func acknowledge(header string) func(*session, arguments) string {
	return func(*session, arguments) string { return reply(header, "result", "Ok") }
}

func (s *session) getOwnID(arguments) string {
	return fmt.Sprintf("get mgmd nodeid reply\nnodeid:%d\n\n", s.ID)
}

func (s *session) getVersion(arguments) string {
	id := versionID(s.Version)
	major, minor, build := id>>16, id>>8&0xFF, id&0xFF
	return reply("version", "id", id, "major", major, "minor", minor, "build", build, "string", "Version "+s.Version,
		"mysql_major", major, "mysql_minor", minor, "mysql_build", build)
}

func versionID(version string) int {
	var major, minor, build int
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &build)
	return major<<16 | minor<<8 | build
}

// result is the text of a reply's result.
func result(err error) string {
	if err == nil {
		return "Ok"
	}
	return link.CodeOf(err).Error()
}

// codedResult is for the commands that put the error's number first.
func codedResult(err error) string {
	if err == nil {
		return "Ok"
	}
	return fmt.Sprintf("%d-%s", int(link.CodeOf(err)), result(err))
}
