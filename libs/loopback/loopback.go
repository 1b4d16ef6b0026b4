// Package loopback guards a server that asks for no credentials because it listens on loopback.
package loopback

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// IsHost reports whether a host, with or without a port, is this machine.
func IsHost(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// FromOwnPage is false for a request that a page from another server has made. No page can set
// X-Forwarded-Host, so that is a proxy's word on where the browser has sent the request.
func FromOwnPage(request *http.Request) bool {
	origin := request.Header.Get("Origin")
	_, host, _ := strings.Cut(origin, "://")
	forwarded, _, _ := strings.Cut(request.Header.Get("X-Forwarded-Host"), ",")
	return origin == "" || host != "" && (host == request.Host || host == forwarded)
}

// Guard keeps other people's web pages out. A page can reach loopback under a name of its own,
// which shows in Host, or directly, which shows in Origin.
func Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !IsHost(request.Host) || !FromOwnPage(request) {
			http.Error(w, "this server answers only to localhost, and only to its own pages", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, request)
	})
}
