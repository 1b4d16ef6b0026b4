package channel

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net"
	"path"
	"strconv"
	"time"

	"github.com/go-sql-driver/mysql"
)

const sourceTimeout = 3 * time.Second

type source struct {
	Host string `json:"host"`
	Port uint16 `json:"port"`
}

func parseSource(address string) (source, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return source{}, err
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return source{host, uint16(number)}, err
}

func (s source) String() string { return net.JoinHostPort(s.Host, fmt.Sprint(s.Port)) }

// position is a place in a source's binary log. Without a file, it is the start of the first.
type position struct {
	source source
	file   string
	offset uint64
}

// locate asks a source where its log goes on after an epoch. For epoch 0 it only checks that the source answers.
func (o *orders) locate(ctx context.Context, s source, epoch uint64) (position, error) {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd = "tcp", s.String(), o.Username, string(o.Password)
	config.TLS, config.Logger = o.tls(), new(mysql.NopLogger)
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return position{}, err
	}
	db := sql.OpenDB(connector)
	defer db.Close()

	found := position{source: s, offset: 4}
	if epoch == 0 {
		return found, db.PingContext(ctx)
	}
	comparison := "="
	if uint32(epoch) == math.MaxUint32 {
		// A restore leaves the highest epoch that its backup's last checkpoint could have had, which no log has.
		// The backup holds all up to that. Should the log lack any that follow, it has a gap that stops the channel.
		comparison = "<="
	}
	query := fmt.Sprintf("SELECT next_file, next_position FROM mysql.ndb_binlog_index WHERE epoch %s %d ORDER BY epoch DESC LIMIT 1", comparison, epoch)
	err = db.QueryRowContext(ctx, query).Scan(&found.file, &found.offset)
	if errors.Is(err, sql.ErrNoRows) || err == nil && found.file == "" {
		return position{}, fmt.Errorf("its mysql.ndb_binlog_index lacks epoch %d", epoch)
	}
	found.file = path.Base(found.file)
	return found, err
}

// tls checks what mysqld does: the authority if there is one, and not the name, since other clusters reach a
// source by names that its certificate cannot foresee.
func (o *orders) tls() *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: true}
	if len(o.Authority) == 0 {
		return config
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		trust := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
		trust.Roots.AppendCertsFromPEM(o.Authority)
		for _, certificate := range state.PeerCertificates[1:] {
			trust.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(trust)
		return err
	}
	return config
}
