package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"
)

// This file is how a TCP server that has credentials asks for them, before anything else is sent. docs/streams.md has the protocol.
const (
	wordChallenge   = "bitflow/1:authorize"
	wordCredentials = "credentials"
	wordAdmitted    = "admitted"
	wordRefused     = "refused"

	maxCredentialsBytes = 16 << 10
)

var errNoCredentials = fmt.Errorf("%w: it demands credentials; give token_file, or username and password_file", errRefused)

// briefly runs a dialogue that a peer must not be able to drag out.
func briefly(ctx context.Context, conn net.Conn, dialogue func() error) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	err := dialogue()
	if !stop() && err == nil {
		err = context.Cause(ctx)
	}
	return err
}

// admitPeer is the server's side. A peer that it refuses has taken no sample, and given none.
func (a *Access) admitPeer(ctx context.Context, conn net.Conn) error {
	wanted, err := a.Credentials(ctx)
	encrypted, isTLS := conn.(*tls.Conn)
	if err != nil || !isTLS && wanted == (Credentials{}) {
		return err
	}
	return briefly(ctx, conn, func() error {
		if isTLS {
			if err := encrypted.Handshake(); err != nil || wanted == (Credentials{}) {
				return err
			}
		}
		_, _ = fmt.Fprintln(conn, wordChallenge) // The read meets the same error.
		line, err := readLine(conn)
		if err != nil {
			return fmt.Errorf("it gave no credentials: %w", err)
		}
		verdict := wordAdmitted
		if err = a.Admit(ctx, strings.TrimPrefix(line, wordCredentials+" ")); err != nil {
			verdict = wordRefused
		}
		_, _ = fmt.Fprintln(conn, verdict)
		return err
	})
}

// identify is the side of a sender. If it has credentials, it waits to be asked for them.
func (a *Access) identify(ctx context.Context, conn net.Conn) error {
	if own, err := a.Credentials(ctx); err != nil || own == (Credentials{}) {
		return err
	}
	return briefly(ctx, conn, func() error { return a.answer(ctx, conn, conn) })
}

// answer reads the challenge, and the verdict on its answer.
func (a *Access) answer(ctx context.Context, from io.Reader, to io.Writer) error {
	if line, err := readLine(from); err != nil {
		return fmt.Errorf("the server did not ask for the credentials: %w", err)
	} else if line != wordChallenge {
		return errors.New("the server did not ask for the credentials")
	}
	own, err := a.Credentials(ctx)
	if err != nil {
		return fmt.Errorf("%w: it demands credentials, which cannot be had: %w", errRefused, err)
	} else if own == (Credentials{}) {
		return errNoCredentials
	}
	_, _ = fmt.Fprintln(to, wordCredentials, own.Authorization()) // The read meets the same error.
	verdict, err := readLine(from)
	if err == nil && verdict != wordAdmitted {
		return fmt.Errorf("%w: the credentials are wrong", errRefused)
	}
	return err
}

// readLine takes byte by byte, as what follows the line is not its to read.
func readLine(r io.Reader) (string, error) {
	var line []byte
	for next := make([]byte, 1); len(line) < maxCredentialsBytes; line = append(line, next[0]) {
		if _, err := io.ReadFull(r, next); err != nil {
			return "", err
		} else if next[0] == '\n' {
			return strings.TrimSuffix(string(line), "\r"), nil
		}
	}
	return "", fmt.Errorf("a line is longer than %d bytes", maxCredentialsBytes)
}
