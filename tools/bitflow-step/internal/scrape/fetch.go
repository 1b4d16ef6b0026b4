package scrape

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"
)

const (
	maxPageSize = 64 << 20

	// accept has the formats that Prometheus asks for, but the text format first. In OpenMetrics,
	// client libraries rename a counter that does not end in _total, or take its type away.
	accept = "text/plain;version=1.0.0;escaping=allow-utf-8,text/plain;version=0.0.4;q=0.9," +
		"application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.5,application/openmetrics-text;version=0.0.1;q=0.4,*/*;q=0.1"
)

func (t *Target) fetch(ctx context.Context, reserved *reservation) (page, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.url, http.NoBody)
	if err != nil {
		return page{}, withoutURL(err)
	}
	request.Header.Set("Accept", accept)
	request.Header.Set("Accept-Encoding", "gzip")
	// Exporters cut their work short to meet this, so it is the longest that they can get.
	request.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", strconv.FormatFloat(t.scraper.options.timeout(maxTimeout).Seconds(), 'f', -1, 64))
	response, err := t.client.Do(request)
	if err != nil {
		return page{}, withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return page{}, fmt.Errorf("the server answered %s", response.Status)
	}
	var body io.Reader = response.Body
	if strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		if body, err = gzip.NewReader(body); err != nil {
			return page{}, fmt.Errorf("read the page: %w", err)
		}
	}
	text, err := reserved.readAll(ctx, body, t.pageSize)
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return page{text, mediaType == "application/openmetrics-text"}, err
}

// withoutURL drops the URL from an error, since its query may hold a secret.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

// pageMemory bounds the memory for the pages that are being read. It counts bytes and not pages, so
// that targets which stall in mid-page do not make others wait. When the bytes are used up, two pages at a time
// may still be read to their end: otherwise all could wait for each other, or for one that stalls.
type pageMemory struct{ bytes, passes *semaphore.Weighted }

const sharedPageBytes = 16 << 20

func newPageMemory() pageMemory {
	return pageMemory{semaphore.NewWeighted(sharedPageBytes), semaphore.NewWeighted(2)}
}

// reservation is what one page holds of that memory.
type reservation struct {
	memory pageMemory
	bytes  int64
	pass   bool
}

func (m pageMemory) reserve() *reservation { return &reservation{memory: m} }

func (c *reservation) grow(ctx context.Context, bytes int) error {
	if c.pass {
		return nil
	}
	if c.memory.bytes.TryAcquire(int64(bytes)) {
		c.bytes += int64(bytes)
		return nil
	}
	err := c.memory.passes.Acquire(ctx, 1)
	c.pass = err == nil
	return err
}

func (c *reservation) release() {
	c.memory.bytes.Release(c.bytes)
	if c.pass {
		c.memory.passes.Release(1)
	}
}

// readAll leaves room for a byte after the text. The parser adds one, and would otherwise copy the page.
func (c *reservation) readAll(ctx context.Context, body io.Reader, expected int) (text []byte, err error) {
	for err == nil && len(text) <= maxPageSize {
		if cap(text)-len(text) <= 1 {
			size := min(max(2*cap(text), expected+expected/16+4096), maxPageSize+2)
			if err := c.grow(ctx, size-cap(text)); err != nil {
				return nil, err
			}
			text = append(make([]byte, 0, size), text...)
		}
		var n int
		n, err = body.Read(text[len(text) : cap(text)-1])
		text = text[:len(text)+n]
	}
	switch {
	case len(text) > maxPageSize:
		return nil, fmt.Errorf("the page has more than %d MiB", maxPageSize>>20)
	case !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("read the page: %w", err)
	}
	return text, nil
}
