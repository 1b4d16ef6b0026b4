package otlp

import (
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/grpc/encoding"
)

const gzipName = "gzip"

func init() { encoding.RegisterCompressor(gzipper{}) }

// gzipper is the one compression that OTLP asks of every receiver. gRPC's own takes about twice the CPU.
type gzipper struct{}

// Their tables are too large to make for each request.
var writers, readers sync.Pool

func (gzipper) Name() string { return gzipName }

func (gzipper) Compress(to io.Writer) (io.WriteCloser, error) {
	w, ok := writers.Get().(*gzip.Writer)
	if !ok {
		w, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // It fails only on a wrong level.
	}
	w.Reset(to)
	return pooledWriter{w}, nil
}

type pooledWriter struct{ *gzip.Writer }

func (w pooledWriter) Close() error {
	defer writers.Put(w.Writer)
	return w.Writer.Close()
}

func (gzipper) Decompress(from io.Reader) (io.Reader, error) {
	r, ok := readers.Get().(*gzip.Reader)
	if !ok {
		r = new(gzip.Reader)
	}
	if err := r.Reset(from); err != nil {
		return nil, err
	}
	return &pooledReader{r}, nil
}

// pooledReader gives its reader back at the end of the data.
type pooledReader struct{ reader *gzip.Reader }

func (r *pooledReader) Read(p []byte) (int, error) {
	if r.reader == nil {
		return 0, io.EOF
	}
	n, err := r.reader.Read(p)
	if err == io.EOF { //nolint:errorlint // A reader's end is never wrapped.
		readers.Put(r.reader)
		r.reader = nil
	}
	return n, err
}
