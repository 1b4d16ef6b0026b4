package alert

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"strings"
)

// Dashboard makes the links of alerts. The zero value makes none.
type Dashboard struct {
	url, namespace string
}

// FindDashboard takes the dashboard's address as it is given, or else that of the gateway which the pod knows.
func FindDashboard(given string, getenv func(string) string) (Dashboard, error) {
	d := Dashboard{url: given, namespace: namespaceOf(getenv("BITFLOW_TOKEN_FILE"))}
	if given != "" {
		u, err := url.Parse(given)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
			return d, errors.New("expected a URL without a password, such as https://bitflow.example.com/dashboard/")
		}
		d.url = u.String()
	} else if gateway := getenv("BITFLOW_AGENT_URL"); gateway != "" {
		d.url = gateway + "/dashboard/"
	} else if list, err := url.Parse(getenv("BITFLOW_DATA_SOURCE")); err == nil && list.Scheme == "http" && strings.HasPrefix(list.Path, "/dataSources/") {
		d.url = "http://" + list.Host + "/dashboard/"
	}
	return d, nil
}

// Link opens the dashboard on an incident, or on its source if the history lacks it.
// Only a pod with an agent knows its namespace, and its sources by their names.
func (d Dashboard) Link(incident, source string) string {
	if d.url == "" || d.namespace == "" || strings.Contains(d.url, "#") {
		return d.url
	}
	place := url.Values{"incident": {incident}, "namespace": {d.namespace}}
	if !strings.Contains(source, "://") {
		place.Set("source", source)
	}
	return d.url + "#" + place.Encode()
}

// namespaceOf reads the agent's token, as no variable of a pod has its namespace. It gives nothing if there is no token.
func namespaceOf(tokenFile string) string {
	token, _ := os.ReadFile(tokenFile)
	parts := strings.Split(string(token), ".")
	if len(parts) != 3 {
		return ""
	}
	var claims struct {
		Kubernetes struct{ Namespace string } `json:"kubernetes.io"`
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	if json.Unmarshal(payload, &claims) != nil {
		return ""
	}
	return claims.Kubernetes.Namespace
}
