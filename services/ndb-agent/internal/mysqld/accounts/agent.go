package accounts

import (
	"strings"

	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

// Agent is the name of the agent's own account, which can log in only on the socket.
const Agent = "bitflow-agent"

const (
	agentAccount = "'" + Agent + "'@'localhost'"
	// storedUser has NDB copy an account to every SQL node, where each agent would overwrite the others' work.
	storedUser = "NDB_STORED_USER"
	// anyPassword exempts an account from policies under which setting its password could not be repeated.
	anyPassword = " PASSWORD HISTORY 0 PASSWORD REUSE INTERVAL 0 DAY ACCOUNT UNLOCK"
)

// AgentScript returns mysqld's init file, which gives the agent's account that password, and undoes any harm to it.
func AgentScript(password string) string {
	identified := " IDENTIFIED WITH caching_sha2_password BY " + sqltext.String(password)
	return strings.Join([]string{
		"SET sql_log_bin = 0",
		"CREATE USER IF NOT EXISTS " + agentAccount + identified,
		"ALTER USER " + agentAccount + identified + " REQUIRE NONE PASSWORD EXPIRE NEVER" + anyPassword,
		// ALL includes the stored user. NDB begins to share accounts only after this file has run.
		"GRANT ALL ON *.* TO " + agentAccount + " WITH GRANT OPTION",
		"REVOKE IF EXISTS " + storedUser + " ON *.* FROM " + agentAccount,
	}, ";\n") + ";\n"
}
