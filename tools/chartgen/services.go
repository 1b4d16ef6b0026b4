package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"bitflow.com/bitflow/tools/catalog"
)

// followCatalog writes the parts of the chart that list the services.
func followCatalog() error {
	templates, err := serviceTemplates()
	if err != nil {
		return err
	}
	values, err := os.ReadFile(chartDir + "/values.yaml")
	if err != nil {
		return err
	}
	// A switch that has more values than "enabled" is written out above the generated part.
	own, _, _ := strings.Cut(string(values), generatedValues)
	plain := catalog.All.Optional().Where(func(s catalog.Service) bool { return !strings.Contains(own, "\n"+s.Switch+":") })
	generated := generatedValues + each(plain, "\n# Turn this on to {about}.\n{switch}:\n  enabled: false\n") +
		"\n# Each service can override any of the defaults.\nservices:\n" + each(catalog.All, "  {name}: {}\n")
	leading := catalog.All.Where(func(s catalog.Service) bool { return !s.Leaderless })

	return errors.Join(
		os.WriteFile(chartDir+"/templates/_services.tpl", []byte(templates), 0o644),
		os.WriteFile(chartDir+"/values.yaml", []byte(own+generated), 0o644),
		fillIn("values.schema.json", `("patternProperties": \{"\^\()[^)]*(.*#/definitions/switch)`, plain.Switches()),
		fillIn("values.schema.json", `("patternProperties": \{"\^\()[^)]*(.*#/definitions/service)`, catalog.All.Names()),
		fillIn("files/monitoring/alerts.yaml", `(bitflow_leader\{.*component=~")[^"]*(")`, leading.Names()),
		fillIn("files/monitoring/scrape.yaml", `(regex: \(\.\+\)-\()[^)]*(\))`, catalog.All.Names()),
	)
}

const generatedValues = "# The rest is generated from tools/catalog by `make generate`.\n"

func each(services catalog.List, format string) (text string) {
	for _, s := range services {
		text += strings.NewReplacer("{name}", s.Name, "{switch}", s.Switch, "{about}", s.About).Replace(format)
	}
	return text
}

func serviceTemplates() (string, error) {
	text := "{{/* Generated from tools/catalog and services/NAME/rules.tpl by `make generate`. Do not edit. */}}\n"
	define := func(name, body string) {
		text += fmt.Sprintf("\n{{- define %q -}}\n%s\n{{- end }}\n", name, strings.TrimSpace(body))
	}
	const switched = `
{{- if (get .Values "{switch}" | default dict).enabled }}{{ $on = append $on "{name}" }}{{ end }}`
	define("bitflow.services", `{{- $on := list }}
{{- if include "bitflow.analysis" . }}
{{- $on = splitList " " "`+strings.Join(catalog.All.With().Names(), " ")+`" }}`+each(catalog.All.Core().Optional(), switched)+`
{{- end }}`+each(catalog.All.Databases(), switched)+`
{{- join " " $on | required "analysis.enabled is false, and no database is enabled: there is nothing to install" }}`)
	define("bitflow.databases", strings.Join(catalog.All.Databases().Switches(), " "))
	define("bitflow.databaseOf", each(catalog.All.Databases(), `{{- if eq . "{name}" }}{switch}{{ end }}`+"\n"))
	define("bitflow.services.all", each(catalog.All, "{name} "))
	define("bitflow.services.analysis", each(catalog.All.Where(func(s catalog.Service) bool { return s.Analysis }), "{name} "))
	define("bitflow.services.single", each(catalog.All.Where(func(s catalog.Service) bool { return s.Single }), "{name} "))
	for _, s := range catalog.All {
		rules, err := os.ReadFile("services/" + s.Name + "/rules.tpl")
		if err != nil {
			return "", err
		}
		define("bitflow.rules."+s.Name, string(rules))
	}
	return text, nil
}

// fillIn puts a regular expression for the names between the pattern's two groups, in a file of the chart.
func fillIn(file, pattern string, names []string) error {
	content, err := os.ReadFile(chartDir + "/" + file)
	if err != nil {
		return err
	}
	place := regexp.MustCompile(pattern)
	if !place.Match(content) {
		return fmt.Errorf("%s has nothing that matches %s", file, pattern)
	}
	return os.WriteFile(chartDir+"/"+file, place.ReplaceAll(content, []byte("${1}"+strings.Join(names, "|")+"${2}")), 0o644)
}
