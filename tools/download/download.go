// Package download fetches the programs that the tools need.
package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// A slow download may take as long as it needs, but a silent one is given up.
	maxSilence = time.Minute
	reportStep = 25 << 20
)

// Fetch writes what a URL has, and says how far a large file has got.
func Fetch(ctx context.Context, url string, to io.Writer, progress func(message string)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(fmt.Errorf("no data for %s", maxSilence)) })
	defer silence.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}

	total := ""
	if response.ContentLength > 0 {
		total = fmt.Sprintf(" of %d", response.ContentLength>>20)
	}
	var received int
	_, err = io.Copy(to, io.TeeReader(response.Body, meter(func(n int) {
		silence.Reset(maxSilence)
		if (received+n)/reportStep > received/reportStep {
			progress(fmt.Sprintf("Downloaded %d%s MiB", (received+n)>>20, total))
		}
		received += n
	})))
	return err
}

// A meter is told the size of each write.
type meter func(n int)

func (m meter) Write(p []byte) (int, error) {
	m(len(p))
	return len(p), nil
}
