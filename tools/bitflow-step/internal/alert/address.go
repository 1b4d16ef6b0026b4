package alert

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const alertsPath = "/api/v2/alerts"

// ParseAddress returns where alerts are posted to, for each host of alertmanager://HOST:PORT,HOST:PORT/PREFIX.
// No error quotes the text, which may hold a password.
func ParseAddress(text string) ([]*url.URL, error) {
	written, rest, _ := strings.Cut(text, "://")
	scheme, defaultPort := "http", "9093"
	switch strings.ToLower(written) {
	case "alertmanager", "alertmanager+http":
	case "alertmanager+https":
		scheme, defaultPort = "https", ""
	default:
		return nil, errors.New("expected alertmanager:// or alertmanager+https://")
	}
	if strings.Contains(rest, "://") {
		return nil, errors.New("write the scheme once, as in alertmanager://HOST:9093,HOST:9093 or alertmanager+https://HOST")
	}
	hosts, prefix, _ := strings.Cut(rest, "/")
	at := strings.LastIndex(hosts, "@") + 1
	user, hosts := hosts[:at], hosts[at:]

	var urls []*url.URL
	for host := range strings.SplitSeq(hosts, ",") {
		u, err := url.Parse(scheme + "://" + user + strings.TrimSpace(host) + "/" + prefix)
		if err != nil || u.Hostname() == "" || strings.ContainsAny(rest, "?#") || strings.Contains(prefix, "@") {
			return nil, errors.New("expected alertmanager://HOST:PORT, with further hosts after commas and a path prefix if need be; a password must be percent-encoded")
		}
		if port := cmp.Or(u.Port(), defaultPort); port != "" {
			if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
				return nil, errors.New("the address of Alertmanager needs a port from 1 to 65535")
			}
			u.Host = net.JoinHostPort(u.Hostname(), port)
		}
		if !strings.HasSuffix(u.Path, alertsPath) {
			u = u.JoinPath(alertsPath)
		}
		if !slices.ContainsFunc(urls, func(other *url.URL) bool { return other.Host == u.Host }) {
			urls = append(urls, u)
		}
	}
	return urls, nil
}

// replicasAt returns the replicas behind a name, given its addresses with the most usable first. A replica may have an
// address of each family. If there is only one replica, it gets no address: dialling the name finds the family that works.
func replicasAt(addresses []netip.Addr) []netip.Addr {
	families := map[bool][]netip.Addr{}
	for _, address := range addresses {
		address = address.Unmap()
		if !slices.Contains(families[address.Is4()], address) {
			families[address.Is4()] = append(families[address.Is4()], address)
		}
	}
	if len(families[true]) <= 1 && len(families[false]) <= 1 {
		return []netip.Addr{{}}
	}
	return families[addresses[0].Unmap().Is4()]
}
