// Package dburl reads the URLs that name a table in MySQL or in Cassandra.
package dburl

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

// MySQL names a table, and how to log in to it.
type MySQL struct {
	Config *mysql.Config
	// Table is empty if the URL names none.
	Table string
}

// ParseMySQL reads mysql://USER:PASSWORD@HOST:PORT/DATABASE?table=NAME&tls=MODE, where password stands in for
// one that is left out. Its errors quote nothing, since any part of a malformed URL may be part of a password.
func ParseMySQL(text, password string) (MySQL, error) {
	u, err := url.Parse(text)
	if err != nil || strings.Contains(text, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return MySQL{}, errors.New("the MySQL URL is malformed; percent-encode characters such as / ? # @ % in a password")
	}
	port := cmp.Or(u.Port(), "3306")
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return MySQL{}, errors.New("the MySQL URL needs a port from 1 to 65535")
	}
	c := mysql.NewConfig()
	c.Net, c.Addr = "tcp", net.JoinHostPort(u.Hostname(), port)
	c.User, c.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	if u.Hostname() == "" || c.User == "" || c.DBName == "" {
		return MySQL{}, errors.New("the MySQL URL needs a user, a host and a database: mysql://USER@HOST/DATABASE")
	}
	inURL, _ := u.User.Password()
	c.Passwd = cmp.Or(inURL, password)
	c.Timeout, c.Logger = 5*time.Second, new(mysql.NopLogger)

	query, err := url.ParseQuery(u.RawQuery)
	table := query.Get("table")
	c.TLSConfig = cmp.Or(query.Get("tls"), "preferred")
	query.Del("table")
	query.Del("tls")
	if err != nil || len(query) > 0 {
		return MySQL{}, errors.New("the MySQL URL takes only the parameters table and tls")
	}
	if !slices.Contains([]string{"true", "false", "skip-verify", "preferred"}, c.TLSConfig) {
		return MySQL{}, errors.New("the MySQL URL's tls is none of true, false, skip-verify and preferred")
	}
	return MySQL{c, table}, nil
}

// String leaves out the user and the password.
func (a MySQL) String() string { return fmt.Sprintf("mysql://%s/%s", a.Config.Addr, a.Config.DBName) }
