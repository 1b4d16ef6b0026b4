package database

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
)

// maxTTL is Cassandra's.
const maxTTL = 20 * 365 * 24 * time.Hour

var cqlName = regexp.MustCompile(`^\w{1,48}$`)

// CassandraAddress is a Destination.
type CassandraAddress struct {
	host, port, keyspace, table, datacenter string
	login                                   gocql.PasswordAuthenticator
	consistency                             gocql.Consistency
	ttl                                     time.Duration
	tls                                     *tls.Config
}

// ParseCassandra reads cassandra://USER:PASSWORD@HOST:PORT/KEYSPACE?table=NAME, where the arguments stand in for a
// user and a password that are left out. Its errors quote nothing, since any part of a malformed URL may be part of a password.
func ParseCassandra(text, user, password string) (a CassandraAddress, _ error) {
	u, err := url.Parse(text)
	if err != nil || strings.Contains(text, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return a, errors.New("the Cassandra URL is malformed; percent-encode characters such as / ? # @ % in a password")
	}
	query, err := url.ParseQuery(u.RawQuery)
	take := func(name, otherwise string) string {
		defer query.Del(name)
		return cmp.Or(query.Get(name), otherwise)
	}
	inURL, _ := u.User.Password()
	a = CassandraAddress{
		host: u.Hostname(), port: cmp.Or(u.Port(), "9042"), keyspace: strings.TrimPrefix(u.Path, "/"), table: take("table", "samples"), datacenter: take("dc", ""),
		login: gocql.PasswordAuthenticator{Username: cmp.Or(u.User.Username(), user), Password: cmp.Or(inURL, password)},
	}
	var consistencyErr, ttlErr error
	a.consistency, consistencyErr = gocql.ParseConsistencyWrapper(take("consistency", "LOCAL_QUORUM"))
	a.ttl, ttlErr = time.ParseDuration(take("ttl", "0"))
	authority := take("ca", "")
	encrypted, tlsErr := strconv.ParseBool(take("tls", strconv.FormatBool(authority != "")))
	switch port, portErr := strconv.ParseUint(a.port, 10, 16); {
	case err != nil || len(query) > 0:
		return a, errors.New("the Cassandra URL takes only the parameters table, dc, consistency, ttl, tls and ca")
	case portErr != nil || port == 0:
		return a, errors.New("the Cassandra URL needs a port from 1 to 65535")
	case a.host == "" || strings.Contains(a.host, ",") || a.keyspace == "":
		return a, errors.New("the Cassandra URL needs one host and a keyspace: cassandra://USER@HOST/KEYSPACE")
	case !cqlName.MatchString(a.keyspace) || !cqlName.MatchString(a.table):
		return a, errors.New("the Cassandra URL's keyspace and table may have up to 48 letters, digits and underscores")
	case consistencyErr != nil || a.consistency == gocql.Serial || a.consistency == gocql.LocalSerial:
		return a, errors.New("the Cassandra URL's consistency is no level for writes, such as ONE, LOCAL_QUORUM or QUORUM")
	case ttlErr != nil || a.ttl != 0 && a.ttl < time.Second || a.ttl > maxTTL:
		return a, errors.New("the Cassandra URL's ttl is no duration from 1s to 20 years, such as 720h")
	case tlsErr != nil || !encrypted && authority != "":
		return a, errors.New("the Cassandra URL's tls is true or false, and true with a ca")
	case encrypted:
		// The driver dials the other nodes by their addresses, which no certificate names.
		a.tls = &tls.Config{ServerName: a.host}
	}
	if authority != "" {
		pem, err := os.ReadFile(authority)
		if a.tls.RootCAs = x509.NewCertPool(); !a.tls.RootCAs.AppendCertsFromPEM(pem) {
			return a, fmt.Errorf("the Cassandra URL's ca: %w", cmp.Or(errors.Unwrap(err), errors.New("the file has no certificate in PEM")))
		}
	}
	return a, nil
}

func (a CassandraAddress) String() string {
	return fmt.Sprintf("cassandra://%s/%s", net.JoinHostPort(a.host, a.port), a.keyspace)
}

// Open is that of a Destination.
func (a CassandraAddress) Open() (Table, error) { return &cassandraTable{CassandraAddress: a}, nil }
