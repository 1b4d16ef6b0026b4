package relay

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"bitflow.com/bitflow/libs/endpoint"
)

const upgradeTimeout = 10 * time.Second

// Inlet is a consumer's end. It reads as the binary stream that the producer wrote.
type Inlet struct {
	in      *bufio.Reader
	marked  func(checkpoint int64) error
	inFrame int
}

// Dial connects to a producer's agent, until ctx ends. Read calls marked at each marker. A stream's
// reader asks for more only when it has no whole sample left, so all before the marker is done by then.
func Dial(ctx context.Context, address, epoch, consumer string, marked func(checkpoint int64) error) (*Inlet, error) {
	conn, err := endpoint.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	limitBuffers(conn)
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	inlet := &Inlet{in: bufio.NewReader(conn), marked: marked}
	if err := upgrade(conn, inlet.in, url.Values{"epoch": {epoch}, "consumer": {consumer}}); err != nil {
		keep()
		_ = conn.Close()
		return nil, err
	}
	return inlet, nil
}

func upgrade(conn net.Conn, in *bufio.Reader, query url.Values) error {
	request := &http.Request{
		URL:    &url.URL{Host: conn.RemoteAddr().String(), Path: Path, RawQuery: query.Encode()},
		Header: http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol}},
	}
	_ = conn.SetDeadline(time.Now().Add(upgradeTimeout))
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(in, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return conn.SetDeadline(time.Time{})
}

func (i *Inlet) Read(p []byte) (int, error) {
	for i.inFrame == 0 {
		if err := i.nextFrame(); err != nil {
			return 0, err
		}
	}
	n, err := i.in.Read(p[:min(len(p), i.inFrame)])
	i.inFrame -= n
	return n, err
}

func (i *Inlet) nextFrame() error {
	header, err := i.in.Peek(frameHeaderSize)
	if err != nil {
		return err
	}
	kind, size := header[0], int(binary.BigEndian.Uint32(header[1:]))
	_, _ = i.in.Discard(frameHeaderSize)
	var id [8]byte
	switch {
	case kind == samplesFrame && size >= 0:
		i.inFrame = size
		return nil
	case kind != markerFrame || size != len(id):
		return fmt.Errorf("a frame of kind %q and %d bytes is unknown", kind, size)
	}
	if _, err := io.ReadFull(i.in, id[:]); err != nil {
		return err
	}
	return i.marked(int64(binary.BigEndian.Uint64(id[:])))
}
