package endpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxSecretSize is that of a whole Secret.
const maxSecretSize = 1 << 20

const envSource, envSourceFiles = "BITFLOW_DATA_SOURCE", "BITFLOW_SOURCE_CREDENTIALS_DIR"

var (
	securityParameters = []string{"tls", "ca_file", "cert_file", "key_file", "server_name", "username", "username_file", "password_file", "token_file"}
	errBadQuery        = errors.New("its parameters are not percent-encoded KEY=VALUE pairs, joined by &")
)

// security is what an endpoint's URL says about TLS and credentials.
type security struct {
	tls                                             bool
	caFile, certFile, keyFile, serverName           string
	username, usernameFile, passwordFile, tokenFile string
	// password is one that stands in the URL.
	password string
	// hasParameters is set if the URL has any of them.
	hasParameters bool
	// ofSource is set if the URL is a BitflowSource's, which may name a Secret.
	ofSource bool
}

// cutSecurity moves the parameters for TLS and credentials out of the URL.
// They may follow a # in any URL. The query of an HTTP URL is the server's, and so is left alone.
func (e *Endpoint) cutSecurity() error {
	given := url.Values{}
	cut := func(text string) (rest string, err error) {
		var kept []string
		for pair := range strings.SplitSeq(text, "&") {
			key, value, _ := strings.Cut(pair, "=")
			if !slices.Contains(securityParameters, key) {
				kept = append(kept, pair)
				continue
			}
			if value, err = url.PathUnescape(value); err != nil {
				return "", errBadQuery
			}
			if value == "" || given.Has(key) { // A variable that is not set must not turn a check off.
				return "", fmt.Errorf("%s needs exactly one value", key)
			}
			given.Set(key, value)
		}
		return strings.Join(kept, "&"), nil
	}
	unknown, err := cut(e.url.EscapedFragment())
	_, registered := protocols[e.scheme]
	if !e.isHTTP() {
		var queryErr error
		e.url.RawQuery, queryErr = cut(e.url.RawQuery)
		if err = cmp.Or(err, queryErr); !registered {
			unknown = cmp.Or(unknown, e.url.RawQuery)
		}
	}
	if err != nil {
		return err
	}
	// Earlier releases ignored whatever stood there.
	if key, _, _ := strings.Cut(unknown, "="); key != "" && (registered || len(given) > 0) {
		return fmt.Errorf("unknown parameter %.40q: use %s", key, strings.Join(securityParameters, ", "))
	}
	e.url.Fragment, e.url.RawFragment = "", ""
	e.security, err = securityOf(given, e.url.User, e.scheme == schemeHTTPS)
	return err
}

func (e Endpoint) isHTTP() bool {
	return e.scheme == schemeHTTP || e.scheme == schemeHTTPS || e.scheme == schemeList
}

func (e Endpoint) httpScheme() string {
	if e.security.tls {
		return schemeHTTPS
	}
	return schemeHTTP
}

// OfSource returns e as the URL of a BitflowSource, which the pod's owner did not write. Whoever may create a source
// could name the pod's token in it, and a server of their own. So it may name only the files of the folder that the pod
// sets aside for that, and a ca_file, of which nothing is sent.
func (e Endpoint) OfSource(getenv func(string) string) (Endpoint, error) {
	folder := getenv(envSourceFiles)
	for _, f := range e.security.files() {
		// A path that is not clean could leave the folder through a link and "..".
		inside, err := filepath.Rel(folder, f.path)
		if f.parameter != "ca_file" && (folder == "" || err != nil || !filepath.IsLocal(inside) || filepath.Clean(f.path) != f.path) {
			return e, fmt.Errorf("%s: a source's %s must be below $%s; or use spec.secretName", e, f.parameter, envSourceFiles)
		}
	}
	e.security.ofSource = true
	return e, nil
}

func securityOf(given url.Values, user *url.Userinfo, encrypted bool) (security, error) {
	s := security{
		caFile: given.Get("ca_file"), certFile: given.Get("cert_file"), keyFile: given.Get("key_file"), serverName: given.Get("server_name"),
		username: given.Get("username"), usernameFile: given.Get("username_file"), passwordFile: given.Get("password_file"), tokenFile: given.Get("token_file"),
	}
	s.hasParameters = len(given) > 0
	s.tls = encrypted || s.caFile != "" || s.certFile != "" || s.serverName != ""
	if given.Has("tls") {
		wanted, err := strconv.ParseBool(given.Get("tls"))
		if err != nil {
			return s, errors.New("tls is true or false")
		} else if s.tls && !wanted {
			return s, errors.New("tls=false contradicts the rest of the URL")
		}
		s.tls = wanted
	}
	names := len(given["username"]) + len(given["username_file"])
	if user != nil {
		names, s.username = names+1, user.Username()
		s.password, _ = user.Password()
	}
	switch {
	case (s.certFile == "") != (s.keyFile == ""):
		return s, errors.New("cert_file and key_file need each other")
	case names > 1:
		return s, errors.New("give the user's name once: before the @, as username or as username_file")
	case s.passwordFile != "" && (names == 0 || s.password != ""):
		return s, errors.New("password_file needs a username, and no other password")
	case s.tokenFile != "" && names > 0:
		return s, errors.New("give either token_file or a username")
	}
	return s, nil
}

// secretFile is a file that a parameter names.
type secretFile struct{ parameter, path string }

func (s security) files() []secretFile {
	return slices.DeleteFunc([]secretFile{
		{"ca_file", s.caFile}, {"cert_file", s.certFile}, {"key_file", s.keyFile},
		{"username_file", s.usernameFile}, {"password_file", s.passwordFile}, {"token_file", s.tokenFile},
	}, func(f secretFile) bool { return f.path == "" })
}

// checkFiles finds at the start what would otherwise fail with each connection.
func (s security) checkFiles() error {
	for _, f := range s.files() {
		if _, err := f.read(); err != nil {
			return err
		}
	}
	return nil
}

// read is called for each use, so that a Secret may rotate. Its errors leave the path out, which may be the secret itself, given by mistake.
func (f secretFile) read() ([]byte, error) {
	info, err := os.Stat(f.path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", f.parameter)
	}
	var content []byte
	file, err := os.Open(f.path)
	if err == nil {
		defer file.Close()
		content, err = io.ReadAll(io.LimitReader(file, maxSecretSize+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", f.parameter, errors.Unwrap(err))
	case len(content) > maxSecretSize:
		return nil, fmt.Errorf("%s is larger than 1 MiB", f.parameter)
	}
	return content, nil
}

// line returns the file's text without what an editor puts around it, or fallback if no file is named.
func (f secretFile) line(fallback string) (string, error) {
	if f.path == "" {
		return fallback, nil
	}
	content, err := f.read()
	text := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if err == nil && (text == "" || strings.ContainsAny(text, "\r\n")) {
		err = fmt.Errorf("%s must hold one line", f.parameter)
	}
	return text, err
}
