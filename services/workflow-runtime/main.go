// Command bitflow-workflow-runtime serves one workflow over HTTP. It runs beside users' code, so
// unlike the other services it has no Kubernetes client: all that it knows is in one folder.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"bitflow.com/bitflow/libs/workflow/function"
	"bitflow.com/bitflow/libs/workflow/trigger"
	"bitflow.com/bitflow/services/workflow-runtime/internal/pod"
)

func main() {
	config := pod.Config{Output: os.Stdout, Log: newLogger()}
	flag.StringVar(&config.Dir, "dir", "", "`folder` with bundle.json and code/")
	flag.IntVar(&config.MaxProcesses, "max-processes", function.DefaultMaxProcesses, "the most processes of one function")
	flag.StringVar(&config.TokenFile, "token-file", "", "`file` with the bearer token that a request needs (default none)")
	flag.DurationVar(&config.Drain, "drain", 5*time.Second, "how long to go on taking requests after SIGTERM")
	address := flag.String("listen", net.JoinHostPort(os.Getenv("BITFLOW_BIND_ADDRESS"), strconv.Itoa(trigger.Port)), "`address` to serve on")
	flag.Parse()
	if config.Dir == "" || config.MaxProcesses < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "bitflow-workflow-runtime needs --dir, and a --max-processes of at least 1, and takes no arguments")
		os.Exit(2)
	}
	if err := run(*address, config); err != nil {
		config.Log.Fatal("Cannot go on", zap.Error(err))
	}
	config.Log.Info("Stopped")
}

func run(address string, config pod.Config) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return pod.Serve(ctx, listener, config)
}

func newLogger() *zap.Logger {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime, encoding.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	core := zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(os.Stderr), zapcore.InfoLevel)
	// A workflow that fails on every sample of a stream must not fill the node's disk.
	return zap.New(zapcore.NewSamplerWithOptions(core, time.Second, 10, 0)).Named("workflow-runtime")
}
