// Command otelcol is a real OpenTelemetry Collector with only the components that Bitflow is tested against.
// Neither Debian nor conda-forge has one. The build tag "processors" adds those of the benchmark.
package main

import (
	"errors"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/exporter/otlpexporter"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/service/telemetry"
)

var processors []processor.Factory

func main() {
	command := otelcol.NewCommand(otelcol.CollectorSettings{
		BuildInfo: component.NewDefaultBuildInfo(),
		Factories: factories,
		ConfigProviderSettings: otelcol.ConfigProviderSettings{
			ResolverSettings: confmap.ResolverSettings{ProviderFactories: []confmap.ProviderFactory{fileprovider.NewFactory()}, DefaultScheme: "file"},
		},
	})
	if command.Execute() != nil { // It has printed the error.
		os.Exit(1)
	}
}

func factories() (f otelcol.Factories, err error) {
	var errs [3]error
	f.Receivers, errs[0] = otelcol.MakeFactoryMap(otlpreceiver.NewFactory())
	f.Processors, errs[1] = otelcol.MakeFactoryMap(processors...)
	f.Exporters, errs[2] = otelcol.MakeFactoryMap(otlpexporter.NewFactory(), otlphttpexporter.NewFactory())
	// It has no telemetry of its own, whose exporters would be most of the build.
	f.Telemetry = telemetry.NewFactory(func() component.Config { return &struct{}{} })
	return f, errors.Join(errs[:]...)
}
