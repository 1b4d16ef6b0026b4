package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"net"
	"strconv"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/fixture"
)

const samples = 20000

func streams(ctx context.Context, r *report) error {
	loopback, err := drain(ctx)
	if err != nil {
		return err
	}
	defer loopback.Close()
	binary, text := fixture.HostStream(stream.Binary, samples), fixture.HostStream(stream.CSV, samples)
	scores, err := alternate(ctx, *rounds,
		throughput(binary, func(in io.Reader) error { return rewrite(loopback, in) }),
		throughput(binary, func(in io.Reader) error { _, err := io.Copy(loopback, in); return err }),
		throughput(text, parse),
		throughput(text, parseWithStandardLibrary))
	if err != nil {
		return err
	}
	r.compare("binary-vs-copy", "MB/s", atLeast(0.25), scores[0], scores[1])
	r.compare("csv-vs-stdlib", "MB/s", atLeast(1.5), scores[2], scores[3])

	allocations := func(input []byte) float64 {
		return testing.AllocsPerRun(5, func() { err = errors.Join(err, rewrite(io.Discard, bytes.NewReader(input))) })
	}
	r.limit("allocations-for-twice-the-samples", "allocs", allocations(binary), allocations(fixture.HostStream(stream.Binary, samples/2)))
	return err
}

// drain returns a connection over loopback, whose other end reads and discards.
func drain(ctx context.Context) (net.Conn, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		defer listener.Close()
		peer, err := listener.Accept()
		if err != nil {
			return
		}
		defer peer.Close()
		// io.Discard would read 8 KiB at a time, and so slow down the copy that we are compared with.
		for buffer := make([]byte, 64<<10); err == nil; {
			_, err = peer.Read(buffer)
		}
	}()
	return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
}

// throughput consumes the input over and over for half a second, and scores in MB/s.
func throughput(input []byte, consume func(io.Reader) error) contender {
	return func(context.Context) (float64, error) {
		began, done := time.Now(), 0
		for ; time.Since(began) < time.Second/2; done += len(input) {
			if err := consume(bytes.NewReader(input)); err != nil && !errors.Is(err, io.EOF) {
				return 0, err
			}
		}
		return float64(done) / 1e6 / time.Since(began).Seconds(), nil
	}
}

func rewrite(out io.Writer, in io.Reader) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	reader, writer := stream.NewReader(in), stream.NewWriter(buffered, stream.Binary)
	var s stream.Sample
	for {
		if err := reader.Read(&s); errors.Is(err, io.EOF) {
			return buffered.Flush()
		} else if err != nil {
			return err
		}
		if err := writer.Write(&s); err != nil {
			return err
		}
	}
}

func parse(in io.Reader) (err error) {
	var s stream.Sample
	for reader := stream.NewReader(in); err == nil; {
		err = reader.Read(&s)
	}
	return err
}

func parseWithStandardLibrary(in io.Reader) error {
	reader := csv.NewReader(in)
	reader.ReuseRecord = true
	row, err := reader.Read()
	values := make([]float64, len(row))
	for err == nil {
		if row, err = reader.Read(); err == nil {
			_, err = time.Parse(time.DateTime, row[0])
		}
		for i := 2; i < len(row) && err == nil; i++ {
			values[i], err = strconv.ParseFloat(row[i], 64)
		}
	}
	return err
}
