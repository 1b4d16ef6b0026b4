package prometheus

import (
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/prometheus/common/config"
	"github.com/spf13/pflag"
)

// Access is how to get in at a Prometheus.
type Access struct {
	tokenFile string
	basicAuth config.BasicAuth
	tls       config.TLSConfig
}

// AddFlags adds the flags that `scrape` has for its targets.
func (a *Access) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.tokenFile, "bearer-token-file", "", "`file` with a bearer token for Prometheus")
	flags.StringVar(&a.basicAuth.Username, "username", "", "`name` for basic authentication")
	flags.StringVar(&a.basicAuth.UsernameFile, "username-file", "", "`file` with the name for basic authentication")
	flags.StringVar(&a.basicAuth.PasswordFile, "password-file", "", "`file` with the password for basic authentication")
	flags.StringVar(&a.tls.CAFile, "ca-file", "", "`file` with the CA certificates to check Prometheus against (default the system's)")
	flags.StringVar(&a.tls.CertFile, "cert-file", "", "`file` with a client certificate")
	flags.StringVar(&a.tls.KeyFile, "key-file", "", "`file` with the client certificate's key")
	flags.StringVar(&a.tls.ServerName, "server-name", "", "`name` that Prometheus' certificate must have (default the host in the URL)")
	flags.BoolVar(&a.tls.InsecureSkipVerify, "insecure-skip-verify", false, "accept any certificate from Prometheus")
}

func (a *Access) transport() (http.RoundTripper, error) {
	for flag, file := range map[string]string{
		"--bearer-token-file": a.tokenFile, "--username-file": a.basicAuth.UsernameFile, "--password-file": a.basicAuth.PasswordFile,
		"--ca-file": a.tls.CAFile, "--cert-file": a.tls.CertFile, "--key-file": a.tls.KeyFile,
	} {
		if file == "" {
			continue
		}
		if _, err := os.Stat(file); err != nil {
			// Without the name, which may be the secret itself, given by mistake.
			return nil, fmt.Errorf("%s: cannot read the file: %w", flag, errors.Unwrap(err))
		}
	}
	settings := config.DefaultHTTPClientConfig
	settings.ProxyFromEnvironment, settings.TLSConfig, settings.BearerTokenFile = true, a.tls, a.tokenFile
	if a.basicAuth != (config.BasicAuth{}) {
		settings.BasicAuth = &a.basicAuth
	}
	if err := settings.Validate(); err != nil {
		return nil, fmt.Errorf("the credentials do not go together: %w", err)
	}
	return config.NewRoundTripperFromConfig(settings, "backtest")
}
