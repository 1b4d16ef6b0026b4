package channel

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/database/agent"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

// longestPassword is MySQL's limit for SOURCE_PASSWORD.
const longestPassword = 32

// orders hold a password, so they have a file apart from the volume's record.
type orders struct {
	Sources   []source `json:"sources"`
	Username  string   `json:"username"`
	Password  []byte   `json:"password"`
	Authority []byte   `json:"authority,omitempty"`
	// Told is set once mysqld has the three fields above.
	Told bool `json:"told,omitempty"`
}

func (c *Channel) accept(replication *pb.Replication) error {
	next, err := parse(replication)
	if err != nil {
		return err
	}
	if last := c.orders; last != nil && last.Username == next.Username && bytes.Equal(last.Password, next.Password) && bytes.Equal(last.Authority, next.Authority) {
		if slices.Equal(last.Sources, next.Sources) {
			return nil
		}
		next.Told = last.Told
	}
	err = c.save(next)
	if err != nil {
		return err
	}
	c.triedAt = time.Time{}
	c.status.CompareAndSwap(nil, &pb.Channel{})
	return nil
}

func parse(replication *pb.Replication) (*orders, error) {
	o := &orders{Username: replication.GetUsername(), Password: []byte(replication.GetPassword()), Authority: replication.GetAuthority()}
	switch {
	case len(replication.GetSources()) == 0:
		return nil, errors.New("there is no source")
	case o.Username == "":
		return nil, errors.New("the username is empty")
	case len(o.Password) > longestPassword:
		return nil, fmt.Errorf("MySQL takes a password of at most %d bytes for a source", longestPassword)
	case strings.ContainsAny(o.Username+string(o.Password), "\n\x00"):
		return nil, errors.New("MySQL takes no line break or NUL in the username or password for a source")
	case len(o.Authority) > 0 && !x509.NewCertPool().AppendCertsFromPEM(o.Authority):
		return nil, errors.New(agent.KeyAuthority + " holds no certificate")
	}
	for _, address := range replication.GetSources() {
		parsed, err := parseSource(address)
		if err != nil {
			return nil, fmt.Errorf("source %q: %w", address, err)
		}
		o.Sources = append(o.Sources, parsed)
	}
	return o, nil
}

func (c *Channel) ordersFile() string    { return filepath.Join(c.volume, "replication.json") }
func (c *Channel) authorityFile() string { return filepath.Join(c.volume, "replication-ca.crt") }

func (c *Channel) load() error {
	text, err := os.ReadFile(c.ordersFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(text, &c.orders)
}

func (c *Channel) save(next *orders) error {
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	err = agent.WriteFile(c.ordersFile(), text)
	if err != nil {
		return fmt.Errorf("save the channel on the volume: %w", err)
	}
	c.orders = next
	return nil
}
