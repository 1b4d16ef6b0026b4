package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const checkTimeout = 10 * time.Second

// parseURL takes an address as people type it. Its error does not quote the text, which may hold a password.
func parseURL(text, example string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, fmt.Errorf("expected a URL such as %s", example)
	}
	u.Fragment = "" // A browser's address has one.
	return u, nil
}

// shown leaves out what may be secret.
func shown(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func checkExporter(ctx context.Context, text string) (*url.URL, error) {
	u, err := parseURL(text, "http://localhost:9100/metrics")
	if err != nil {
		return nil, err
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/metrics"
	}
	contentType, err := try(ctx, http.MethodGet, u, "")
	if err == nil && strings.Contains(contentType, "html") {
		err = errors.New("it is a web page, and has no metrics")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot scrape %s: %w", shown(u), err)
	}
	return u, nil
}

// checkAlertmanager returns the address as the sink takes it.
func checkAlertmanager(ctx context.Context, text string) (*url.URL, error) {
	text = strings.NewReplacer("alertmanager://", "http://", "alertmanager+https://", "https://").Replace(text)
	u, err := parseURL(text, "http://localhost:9093")
	if err != nil {
		return nil, err
	}
	u.Path, u.RawPath, u.RawQuery = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/api/v2/alerts"), "", ""
	if _, err := try(ctx, http.MethodPost, u.JoinPath("/api/v2/alerts"), "[]"); err != nil {
		return nil, fmt.Errorf("cannot send alerts to %s: %w", shown(u), err)
	}
	if u.Scheme == "https" {
		u.Scheme = "alertmanager+https"
	} else { // Without a port, the sink would take 9093.
		u.Scheme, u.Host = "alertmanager", strings.TrimSuffix(u.Host, ":"+u.Port())+":"+cmp.Or(u.Port(), "80")
	}
	return u, nil
}

func try(ctx context.Context, method string, u *url.URL, body string) (contentType string, err error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, u.String(), strings.NewReader(body))
	if err != nil {
		return "", errors.Unwrap(err)
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", errors.Unwrap(err) // The wrapper has the whole URL.
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("it answered %s", response.Status)
	}
	_, _ = io.Copy(io.Discard, response.Body) // An exporter would log a client that hangs up.
	return response.Header.Get("Content-Type"), nil
}
