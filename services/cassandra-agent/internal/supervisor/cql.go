package supervisor

import (
	"context"
	"crypto/tls"
	"strings"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

const statementTimeout = 20 * time.Second

func (a *supervisor) Execute(ctx context.Context, request *pb.ExecuteRequest) (*pb.ExecuteResponse, error) {
	a.mu.Lock()
	start, state := a.start, a.state
	a.mu.Unlock()
	if state != pb.State_STATE_UP {
		return nil, errNotUp
	}
	config := gocql.NewCluster(start.CQLAddress())
	config.Authenticator = gocql.PasswordAuthenticator{Username: request.GetUsername(), Password: request.GetPassword()}
	config.DisableInitialHostLookup, config.HostFilter = true, gocql.WhiteListHostFilter(start.CQLAddress())
	config.Events.DisableTopologyEvents, config.Events.DisableNodeStatusEvents, config.Events.DisableSchemaEvents = true, true, true
	config.Metadata.CacheMode = gocql.Disabled
	config.ProtoVersion, config.NumConns, config.Consistency = 4, 1, gocql.LocalQuorum
	config.Timeout, config.ConnectTimeout, config.MaxWaitSchemaAgreement = statementTimeout, statementTimeout, statementTimeout/2
	if start.ClientTLS {
		// The other end is our own child, on this pod's address.
		config.SslOpts = &gocql.SslOptions{Config: &tls.Config{InsecureSkipVerify: true}}
	}
	session, err := config.CreateSession()
	// Cassandra answers with the same code when it cannot read the roles, and the driver keeps only the text.
	if err != nil && (strings.Contains(err.Error(), "password are incorrect") || strings.Contains(err.Error(), "is not permitted to log in")) {
		return nil, status.Errorf(codes.Unauthenticated, "the login of %q is refused", request.GetUsername())
	} else if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	defer session.Close()
	for _, statement := range request.GetStatements() {
		err := session.Query(statement).ExecContext(ctx)
		if err != nil {
			return nil, status.Error(codes.Aborted, err.Error())
		}
	}
	return &pb.ExecuteResponse{}, nil
}
