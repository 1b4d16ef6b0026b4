// Package alert turns incidents into alerts, and keeps Alertmanager up to date with them.
package alert

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/expose"
)

const (
	name = "BitflowAnomaly"
	// maxDescribed is how many series a description names. It has to fit a chat message.
	maxDescribed = 6
)

// Alert is an alert as Alertmanager's API v2 takes it.
type Alert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

// Summary says in a sentence where what was seen, and what was expected.
func (a Alert) Summary() string { return a.Annotations["summary"] }

// describe returns the alert for an incident, without its times.
func describe(i *incident.Incident, link string) Alert {
	a := Alert{
		Labels:       expose.Labels(i.Tags, i.Series[0].Name),
		Annotations:  map[string]string{"summary": summary(i), "description": description(i), "incident": i.ID},
		GeneratorURL: link,
	}
	a.Labels[model.AlertNameLabel] = name
	if link != "" {
		a.Annotations["dashboard"] = link
	}
	return a
}

func summary(i *incident.Incident) string {
	if host := hostOf(i.Tags); host != "" {
		return fmt.Sprintf("On %s, %s.", host, i.Series[0])
	}
	return i.Series[0].String() + "."
}

func description(i *incident.Incident) string {
	lines := []string{summary(i)}
	described := i.Series[:min(len(i.Series), maxDescribed)]
	for _, s := range described[1:] {
		lines = append(lines, s.String()+".")
	}
	if i.Count > len(described) {
		lines = append(lines, fmt.Sprintf("In all, %d series left their expected ranges.", i.Count))
	}
	if i.State == incident.Closed { // After an outage, this is the first that anybody hears of the incident.
		lines = append(lines, fmt.Sprintf("The incident ended at %s UTC.", i.Time.UTC().Format(time.DateTime)))
	}
	return strings.Join(lines, "\n")
}

// hostOf returns the best name that the tags have for where an incident is.
func hostOf(tags stream.Tags) string {
	host, _ := tags.Get("host")
	instance, _ := tags.Get("instance")
	node, _ := tags.Get("bitflow-nodename") // Discovery labels a pod's source with it.
	source, _ := tags.Get("source")
	if u, err := url.Parse(source); err == nil && u.Host != "" {
		source = u.Host
	}
	return cmp.Or(host, instance, node, source)
}
