// Package service starts and stops a Bitflow service: its flags, logging, metrics, health, gRPC
// server, Kubernetes client and Lease.
package service

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/zapr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/version"
)

// stopTimeout is how long requests in progress get to finish.
const stopTimeout = 3 * time.Second

// Metrics registers metrics for /metrics.
var Metrics = promauto.With(metrics.Registry)

// Service is a service being set up. Its methods may be called only from its Program's Setup.
type Service struct {
	*Config
	Kubernetes
	Log *zap.Logger
	// GRPC is the server on which the service registers itself.
	GRPC *grpc.Server

	name           string
	namespaceLease string
	tasks          []func(context.Context) error
	synced         []func() bool
	admission      []func(context.Context, string) error
	lease          *lease
	activity       *activity
	namespaces     *Namespaces
	stopping       chan struct{}

	health      *health.Server
	credentials credentials.TransportCredentials
	keyring     *keyring // nil without -tls-secret
}

// Program is what one service adds to the start-up that all share.
type Program struct {
	Name string
	// NamespaceLease, if set, is the Lease that gives a namespace to one installation. A product with its own can
	// share a namespace with another installation's.
	NamespaceLease string
	// Flags are its own, if it has any. Check, if set, is called once they are parsed.
	Flags *flag.FlagSet
	Check func(*Config) error
	Setup func(*Service) error
}

// Main runs a service until it is told to stop, and exits if it fails.
func Main(p Program) {
	flags := cmp.Or(p.Flags, &flag.FlagSet{})
	flags.Init("bitflow-"+p.Name, flag.ExitOnError)
	config, err := readConfig(flags, os.Args[1:], os.Getenv)
	if err == nil && p.Check != nil {
		err = p.Check(config)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", flags.Name(), err)
		os.Exit(2)
	}
	s := &Service{Config: config, name: p.Name, namespaceLease: cmp.Or(p.NamespaceLease, naming.InstallationLease), Log: newLogger(config.LogLevel).Named(p.Name), stopping: make(chan struct{})}
	if err := s.run(p.Setup); err != nil {
		s.Log.Fatal("Cannot go on", zap.Error(err))
	}
	s.Log.Info("Stopped")
}

func newLogger(level zapcore.Level) *zap.Logger {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime, encoding.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	log := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(os.Stderr), level))
	ctrllog.SetLogger(zapr.NewLogger(log))
	klog.SetLogger(zapr.NewLogger(log))
	return log
}

func (s *Service) run(setup func(*Service) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	Metrics.NewGauge(prometheus.GaugeOpts{
		Name: "bitflow_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	s.lease = &lease{log: s.Log}
	s.activity = &activity{service: s}
	for _, prepare := range []func() error{s.connect, s.loadCertificate, s.serveGRPC, s.serveMetrics, func() error { return setup(s) }} {
		if err := prepare(); err != nil {
			return err
		}
	}
	s.Go(func(ctx context.Context) error { return s.lease.run(ctx, s.Ready) })

	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { close(s.stopping) })
	for _, task := range s.tasks {
		group.Go(func() error { return task(ctx) })
	}
	s.Log.Info("Started", zap.String("version", version.String()), zap.String("grpc", s.GRPCListen), zap.String("namespace", s.WatchNamespace))
	return group.Wait()
}

// Component is the service's name in Events and in managedFields.
func (s *Service) Component() string { return "bitflow-" + s.name }

// Go runs a task on every replica, until the service stops. An error stops the service.
func (s *Service) Go(task func(context.Context) error) { s.tasks = append(s.tasks, task) }

// ReadyWhen adds a condition for readiness. Ready means synced, never leader: every replica serves reads.
func (s *Service) ReadyWhen(synced func() bool) { s.synced = append(s.synced, synced) }

// Stopping is closed when the service begins to stop. Streams without an end of their own wait on it.
func (s *Service) Stopping() <-chan struct{} { return s.stopping }

// Ready reports whether the service has read all that it watches. It may be called at any time.
func (s *Service) Ready() bool {
	for _, synced := range s.synced {
		if !synced() {
			return false
		}
	}
	return true
}
