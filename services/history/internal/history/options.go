package history

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/history/internal/managed"
)

const day = model.Duration(24 * time.Hour)

// Options are the history's own flags.
type Options struct {
	dir                          string
	database                     managed.Choice
	retention, incidentRetention model.Duration
	maxSize                      resource.QuantityValue
}

// NewOptions adds the flags.
func NewOptions(flags *flag.FlagSet) *Options {
	o := &Options{retention: 7 * day, incidentRetention: 90 * day}
	flags.StringVar(&o.dir, "dir", "", "`folder` of the embedded store")
	flags.StringVar(&o.database.URL, "database-url", "", "`URL` of a database to use instead: mysql://USER@HOST/DATABASE or cassandra://USER@HOST/KEYSPACE")
	flags.Func("ndb", "`[NAMESPACE/]NAME` of an Ndb to use instead", setName(&o.database.Ndb))
	flags.Func("k8ssandra-cluster", "`[NAMESPACE/]NAME` of a K8ssandraCluster to use instead", setName(&o.database.K8ssandraCluster))
	flags.StringVar(&o.database.Secret.Name, "database-secret", "", "`name` of a Secret with the database's username, password and ca.crt, or some of those")
	flags.Var(&o.retention, "retention", "`time` for which samples are kept after they have arrived")
	flags.Var(&o.incidentRetention, "incident-retention", "`time` for which incidents are kept")
	flags.Var(&o.maxSize, "max-size", "`size`, such as 8Gi, beyond which the oldest data is deleted (default none)")
	return o
}

func setName(name *types.NamespacedName) func(string) error {
	return func(text string) error {
		switch parts := strings.Split(text, "/"); {
		case len(parts) > 2 || parts[len(parts)-1] == "":
			return errors.New("write NAME or NAMESPACE/NAME")
		case len(parts) == 2:
			name.Namespace, name.Name = parts[0], parts[1]
		default:
			name.Name = text
		}
		return nil
	}
}

// Check is called once the flags are parsed.
func (o *Options) Check(config *service.Config) error {
	d, places := &o.database, 0
	for _, place := range []string{o.dir, d.URL, d.Ndb.Name, d.K8ssandraCluster.Name} {
		if place != "" {
			places++
		}
	}
	for _, name := range []*types.NamespacedName{&d.Ndb, &d.K8ssandraCluster, &d.Secret} {
		if name.Namespace == "" {
			name.Namespace = config.Namespace
		}
	}
	switch address, err := url.Parse(d.URL); {
	case places != 1:
		return errors.New("give exactly one of -dir, -database-url, -ndb and -k8ssandra-cluster")
	case d.URL != "" && (err != nil || address.Scheme != "mysql" && address.Scheme != "cassandra"):
		return errors.New("-database-url: expected mysql://USER@HOST/DATABASE or cassandra://USER@HOST/KEYSPACE") // It may have a password.
	case o.dir != "" && d.Secret.Name != "":
		return errors.New("-database-secret has no effect with -dir")
	case o.retention <= 0 || o.incidentRetention <= 0:
		return errors.New("-retention and -incident-retention have to be positive, such as 12h or 7d")
	case o.maxSize.Sign() != 0 && o.maxSize.Value() < 1<<20: // such as 500m, which is half a byte
		return fmt.Errorf("-max-size: %s is less than 1Mi", &o.maxSize)
	}
	return nil
}
