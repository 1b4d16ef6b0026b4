// Command standin stands in for the images of Reaper and Stargate, which cannot be had without a registry. It is test code.
// It checks its variables against the real Cassandra, and fails where those programs are documented to.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
)

func need(name string) string {
	if os.Getenv(name) == "" {
		log.Fatalf("%s is not set", name)
	}
	return os.Getenv(name)
}

func main() {
	var err error
	switch strings.Join(os.Args[1:], " ") {
	case "":
		err = stargate()
	case "schema-migration":
		err = inReapersKeyspace("CREATE TABLE IF NOT EXISTS cluster (name text PRIMARY KEY)")
	case "cassandra-reaper":
		err = reaper()
	default:
		err = fmt.Errorf("unknown arguments %q", os.Args[1:])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func reach(host, port string) error {
	connection, err := net.DialTimeout("tcp", net.JoinHostPort(host, port), 5*time.Second)
	if err != nil {
		return err
	}
	return connection.Close()
}

func stargate() error {
	for _, name := range []string{"CLUSTER_NAME", "DATACENTER_NAME", "RACK_NAME", "ENABLE_AUTH"} {
		need(name)
	}
	if version := need("CLUSTER_VERSION"); version != "4.0" {
		return fmt.Errorf("there is no persistence for version %s", version)
	}
	if err := reach(need("SEED"), "7000"); err != nil {
		return fmt.Errorf("unable to gossip with any peers: %w", err)
	}
	http.HandleFunc("GET /checker/readiness", func(http.ResponseWriter, *http.Request) {})
	return http.ListenAndServe(net.JoinHostPort(need("LISTEN"), "8084"), nil)
}

func inReapersKeyspace(statement string) error {
	var points []struct {
		Host string
		Port int
	}
	if err := json.Unmarshal([]byte(need("REAPER_CASS_CONTACT_POINTS")), &points); err != nil || len(points) == 0 || need("REAPER_STORAGE_TYPE") != "cassandra" {
		return errors.Join(err, errors.New("the storage is not Cassandra, with a list of hosts and ports"))
	}
	config := gocql.NewCluster(points[0].Host)
	config.Port, config.Keyspace, config.Timeout = points[0].Port, need("REAPER_CASS_KEYSPACE"), 30*time.Second
	config.HostFilter = gocql.DataCenterHostFilter(need("REAPER_CASS_LOCAL_DC"))
	if need("REAPER_CASS_AUTH_ENABLED") == "true" {
		config.Authenticator = gocql.PasswordAuthenticator{Username: need("REAPER_CASS_AUTH_USERNAME"), Password: need("REAPER_CASS_AUTH_PASSWORD")}
	}
	session, err := config.CreateSession()
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Query(statement).Exec()
}

func reaper() error {
	if err := inReapersKeyspace("SELECT name FROM cluster"); err != nil {
		return fmt.Errorf("the schema has not been migrated: %w", err)
	}
	need("REAPER_JMX_AUTH_PASSWORD")
	const token = "token-of-the-stand-in"
	var mu sync.Mutex
	clusters, routes := []string{}, http.NewServeMux()
	routes.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("username") != need("REAPER_AUTH_USER") || r.PostFormValue("password") != need("REAPER_AUTH_PASSWORD") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"token": %q}`, token)
	})
	routes.HandleFunc("/cluster", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch query := r.URL.Query(); {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodGet:
			_ = json.NewEncoder(w).Encode(clusters)
		case reach(query.Get("seedHost"), query.Get("jmxPort")) != nil:
			http.Error(w, "no seed host answers on its JMX port", http.StatusBadRequest)
		default:
			clusters = append(clusters, need("REAPER_CASS_CLUSTER_NAME"))
			log.Print("registered ", query.Get("seedHost"))
			w.WriteHeader(http.StatusCreated)
		}
	})
	http.HandleFunc("GET /healthcheck", func(http.ResponseWriter, *http.Request) {})
	go func() { log.Fatal(http.ListenAndServe(":8081", nil)) }()
	return http.ListenAndServe(":8080", routes)
}
