package mysqld

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

// bundle is the content of a TLS Secret.
type bundle struct {
	Authority   []byte `json:"authority,omitempty"`
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

func readBundle(dir string) (bundle, error) {
	authority, authorityErr := os.ReadFile(filepath.Join(dir, agent.KeyAuthority))
	if errors.Is(authorityErr, fs.ErrNotExist) {
		authorityErr = nil
	}
	certificate, certificateErr := os.ReadFile(filepath.Join(dir, agent.KeyCertificate))
	key, keyErr := os.ReadFile(filepath.Join(dir, agent.KeyPrivate))
	return bundle{authority, certificate, key}, errors.Join(authorityErr, certificateErr, keyErr)
}

func (b bundle) equal(other bundle) bool {
	return bytes.Equal(b.Authority, other.Authority) && bytes.Equal(b.Certificate, other.Certificate) && bytes.Equal(b.Key, other.Key)
}

func (b bundle) check(now time.Time) error {
	pair, err := tls.X509KeyPair(b.Certificate, b.Key)
	switch {
	case err != nil:
		return fmt.Errorf("read %s and %s: %w", agent.KeyCertificate, agent.KeyPrivate, err)
	case now.After(pair.Leaf.NotAfter):
		return fmt.Errorf("%s expired at %s", agent.KeyCertificate, pair.Leaf.NotAfter.Format(time.RFC3339))
	case now.Before(pair.Leaf.NotBefore):
		return fmt.Errorf("%s is not valid before %s", agent.KeyCertificate, pair.Leaf.NotBefore.Format(time.RFC3339))
	case len(b.Authority) > 0 && !x509.NewCertPool().AppendCertsFromPEM(b.Authority):
		return errors.New(agent.KeyAuthority + " holds no certificate")
	}
	return nil
}

// certificate has mysqld follow the Secret. mysqld reads only copies, and the volume keeps the last that it has accepted.
type certificate struct {
	place place
	// inUse is empty until there has been a good one. mysqld then has one that it has made itself.
	inUse bundle
	// refused is not offered again, as each try is an error in mysqld's log.
	refused bundle
	refusal error
}

func (c *certificate) keptFile() string { return filepath.Join(c.place.volume, "certificate.json") }

// restore puts the kept one where a starting mysqld reads it.
func (c *certificate) restore() error {
	*c = certificate{place: c.place}
	text, err := os.ReadFile(c.keptFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &c.inUse); err != nil {
		return err
	}
	return c.copyOut(c.inUse)
}

func (c *certificate) options() options {
	if c.inUse.Key == nil {
		return nil
	}
	authority, certificate, key := c.paths()
	files := options{"ssl-cert": certificate, "ssl-key": key}
	if len(c.inUse.Authority) > 0 {
		files["ssl-ca"] = authority
	}
	return files
}

func (c *certificate) paths() (authority, certificate, key string) {
	dir := c.place.scratch
	return filepath.Join(dir, agent.KeyAuthority), filepath.Join(dir, agent.KeyCertificate), filepath.Join(dir, agent.KeyPrivate)
}

func (c *certificate) copyOut(b bundle) error {
	authority, certificate, key := c.paths()
	return errors.Join(os.WriteFile(authority, b.Authority, 0o600), os.WriteFile(certificate, b.Certificate, 0o600), os.WriteFile(key, b.Key, 0o600))
}

// follow loads the Secret's certificate if it is new, or says why that is not in use.
func (c *certificate) follow(ctx context.Context, db *sql.DB) error {
	next, err := readBundle(c.place.tls)
	switch {
	case err != nil:
		return err
	case c.refusal != nil && next.equal(c.refused):
		return c.refusal
	case c.inUse.Key != nil && next.equal(c.inUse):
		return nil
	}
	if err := next.check(time.Now()); err != nil {
		return err
	}
	err = c.load(ctx, db, next)
	if sqltext.Refusal(err) != 0 {
		c.refused, c.refusal = next, fmt.Errorf("mysqld refuses the certificate: %w", err)
		if c.inUse.Key != nil {
			// mysqld has stayed with the old one, but its files must match that when someone else reloads them.
			_ = c.load(ctx, db, c.inUse)
		}
		return c.refusal
	} else if err != nil {
		return fmt.Errorf("load the certificate: %w", err)
	}
	return c.keep(next)
}

func (c *certificate) load(ctx context.Context, db *sql.DB, b bundle) error {
	err := c.copyOut(b)
	if err != nil {
		return err
	}
	authority, certificate, key := c.paths()
	trusted := "NULL"
	if len(b.Authority) > 0 {
		trusted = sqltext.String(authority)
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf("SET GLOBAL ssl_ca = %s, GLOBAL ssl_cert = %s, GLOBAL ssl_key = %s", trusted, sqltext.String(certificate), sqltext.String(key)))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "ALTER INSTANCE RELOAD TLS")
	return err
}

func (c *certificate) keep(b bundle) error {
	text, err := json.Marshal(b)
	if err != nil {
		return err
	}
	err = agent.WriteFile(c.keptFile(), text)
	if err != nil {
		return fmt.Errorf("keep the certificate on the volume: %w", err)
	}
	c.inUse = b
	slog.Info("loaded a new certificate")
	return nil
}
