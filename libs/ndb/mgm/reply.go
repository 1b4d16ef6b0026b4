package mgm

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	maxLine = 4 << 10
	// maxReply is several times the status of 255 nodes.
	maxReply = 512 << 10
)

// fields are a reply's lines after its header.
type fields map[string]string

// readReply reads up to the empty line that ends a reply. Without that line the reply is torn, whatever it says.
func readReply(in *bufio.Reader, header string) (fields, error) {
	first, err := readLine(in)
	if err != nil {
		return nil, err
	}
	if first != header {
		// A request that the server cannot parse, or may not answer without TLS, gets the reason in place of a header.
		return nil, fmt.Errorf("the reply begins with %.200q, not with %q", first, header)
	}
	reply := fields{}
	for size := 0; size < maxReply; {
		line, err := readLine(in)
		if err != nil {
			return nil, err
		} else if line == "" {
			return reply, nil
		}
		key, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, fmt.Errorf("the reply's line %.200q has no colon", line)
		}
		reply[key] = strings.TrimSpace(value)
		size += len(line) + 1
	}
	return nil, fmt.Errorf("the reply is longer than %d bytes", maxReply)
}

func readLine(in *bufio.Reader) (string, error) {
	line, err := in.ReadSlice('\n')
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		return "", fmt.Errorf("the reply has a line longer than %d bytes", in.Size())
	case errors.Is(err, io.EOF):
		return "", fmt.Errorf("the reply is cut short: %w", io.ErrUnexpectedEOF)
	case err != nil:
		return "", err
	}
	return strings.TrimRight(string(line), "\r\n"), nil
}

func (f fields) number(key string) (int64, error) {
	number, err := strconv.ParseInt(f[key], 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the reply's %s is %.50q, which is no number", key, f[key])
	}
	return number, nil
}

func (f fields) result() error {
	switch result := f["result"]; result {
	case "Ok":
		return nil
	case "":
		return errors.New("the reply has no result")
	default:
		return refusalOf(result)
	}
}
