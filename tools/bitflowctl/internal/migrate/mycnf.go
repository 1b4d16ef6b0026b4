package migrate

import (
	"regexp"
	"slices"
	"strings"

	ndb "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/ndb/config"
)

// A line of an option file only looks like INI: a semicolon in a value is no comment, and a value has escapes of its own.
var (
	groupLine  = regexp.MustCompile(`^\[\s*([^\]]*?)\s*\]`)
	optionLine = regexp.MustCompile(`^([A-Za-z][-\w.]*)\s*(?:(=)\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^#"']*?)))?\s*(?:#.*)?$`)
	unescape   = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\b`, "\b", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\s`, " ")
)

// myCnf turns the text of a my.cnf into settings. Its notes quote no value, as one may be a password.
func myCnf(from old, to fields) {
	text, _ := from.text().(string)
	settings, group := fields{}, "mysqld" // The old operator adds that heading if there is none.
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		heading, option := groupLine.FindStringSubmatch(line), optionLine.FindStringSubmatch(line)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case heading != nil:
			group = strings.ToLower(heading[1])
		case option == nil:
			from.todo("its line %d is not carried over, as it is no plain option", i+1)
		case group != "mysqld" && group != "server":
			from.todo("%s is not carried over, as it is in [%s] and not in [mysqld]", option[1], group)
		default:
			addOption(from, settings, to, option)
		}
	}
	to.set("config", settings)
}

// addOption takes a match of optionLine.
func addOption(from old, settings, servers fields, option []string) {
	// MySQL reads a dash and an underscore in a name alike.
	name, value := strings.ReplaceAll(option[1], "_", "-"), unescape.Replace(strings.Join(option[3:], ""))
	_, refusal := config.ServerSettings(ndb.Settings{name: {}})
	switch bare := strings.TrimPrefix(strings.ToLower(name), "loose-"); {
	case bare == "log-bin" || bare == "ndb-log-bin" && slices.Contains([]string{"", "1", "on", "true"}, strings.ToLower(value)):
		servers["binlog"] = true
	case refusal != nil:
		from.todo("%s is not carried over: %v", name, refusal)
	case option[2] != "" && value == "":
		from.todo("%s is not carried over, as an empty value in spec.mysqld.config stands for an option that takes none", name)
	default:
		if earlier, repeated := settings[name]; repeated && earlier != value {
			from.todo("%s is given more than once, and only its last value is carried over", name)
		}
		settings[name] = value
	}
}
