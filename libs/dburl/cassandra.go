package dburl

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

const (
	// maxTTL is Cassandra's.
	maxTTL         = 20 * 365 * 24 * time.Hour
	requestTimeout = 10 * time.Second
)

var cqlName = regexp.MustCompile(`^\w{1,48}$`)

// Cassandra names a table, and how to log in to it.
type Cassandra struct {
	Host, Keyspace string
	// Table and Datacenter are empty if the URL names none.
	Table, Datacenter string
	Consistency       gocql.Consistency
	TTL               time.Duration
	TLS               *tls.Config

	port  string
	login gocql.PasswordAuthenticator
}

// ParseCassandra reads cassandra://USER:PASSWORD@HOST:PORT/KEYSPACE?table=NAME, where the arguments stand in for a
// user and a password that are left out. Its errors quote nothing, since any part of a malformed URL may be part of a password.
func ParseCassandra(text, user, password string) (a Cassandra, _ error) {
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
	a = Cassandra{
		Host: u.Hostname(), port: cmp.Or(u.Port(), "9042"), Keyspace: strings.TrimPrefix(u.Path, "/"), Table: take("table", ""), Datacenter: take("dc", ""),
		login: gocql.PasswordAuthenticator{Username: cmp.Or(u.User.Username(), user), Password: cmp.Or(inURL, password)},
	}
	var consistencyErr, ttlErr error
	a.Consistency, consistencyErr = gocql.ParseConsistencyWrapper(take("consistency", "LOCAL_QUORUM"))
	a.TTL, ttlErr = time.ParseDuration(take("ttl", "0"))
	authority := take("ca", "")
	encrypted, tlsErr := strconv.ParseBool(take("tls", strconv.FormatBool(authority != "")))
	switch port, portErr := strconv.ParseUint(a.port, 10, 16); {
	case err != nil || len(query) > 0:
		return a, errors.New("the Cassandra URL takes only the parameters table, dc, consistency, ttl, tls and ca")
	case portErr != nil || port == 0:
		return a, errors.New("the Cassandra URL needs a port from 1 to 65535")
	case a.Host == "" || strings.Contains(a.Host, ",") || a.Keyspace == "":
		return a, errors.New("the Cassandra URL needs one host and a keyspace: cassandra://USER@HOST/KEYSPACE")
	case !cqlName.MatchString(a.Keyspace) || a.Table != "" && !cqlName.MatchString(a.Table):
		return a, errors.New("the Cassandra URL's keyspace and table may have up to 48 letters, digits and underscores")
	case consistencyErr != nil || a.Consistency == gocql.Serial || a.Consistency == gocql.LocalSerial:
		return a, errors.New("the Cassandra URL's consistency is no level for writes, such as ONE, LOCAL_QUORUM or QUORUM")
	case ttlErr != nil || a.TTL != 0 && a.TTL < time.Second || a.TTL > maxTTL:
		return a, errors.New("the Cassandra URL's ttl is no duration from 1s to 20 years, such as 720h")
	case tlsErr != nil || !encrypted && authority != "":
		return a, errors.New("the Cassandra URL's tls is true or false, and true with a ca")
	case encrypted:
		// The driver dials the other nodes by their addresses, which no certificate names.
		a.TLS = &tls.Config{ServerName: a.Host}
	}
	if authority != "" {
		pem, err := os.ReadFile(authority)
		if a.TLS.RootCAs = x509.NewCertPool(); !a.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return a, fmt.Errorf("the Cassandra URL's ca: %w", cmp.Or(errors.Unwrap(err), errors.New("the file has no certificate in PEM")))
		}
	}
	return a, nil
}

func (a Cassandra) String() string {
	return fmt.Sprintf("cassandra://%s/%s", net.JoinHostPort(a.Host, a.port), a.Keyspace)
}

// Connect looks the host up, and gives a session that repeats a failed query unless it is told not to.
func (a Cassandra) Connect() (*gocql.Session, error) {
	config := gocql.NewCluster(net.JoinHostPort(a.Host, a.port))
	config.Authenticator, config.Consistency, config.DefaultIdempotence = a.login, a.Consistency, true
	config.Timeout, config.ConnectTimeout, config.RetryPolicy = requestTimeout, requestTimeout, &gocql.SimpleRetryPolicy{NumRetries: 2}
	config.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())
	if a.Datacenter != "" {
		config.HostFilter = gocql.DataCenterHostFilter(a.Datacenter)
	}
	if a.TLS != nil {
		config.SslOpts = &gocql.SslOptions{Config: a.TLS, EnableHostVerification: true}
	}
	return config.CreateSession()
}
