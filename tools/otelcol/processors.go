//go:build processors

package main

import (
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/metricstransformprocessor"
	"go.opentelemetry.io/collector/processor/batchprocessor"
)

func init() {
	processors = append(processors, batchprocessor.NewFactory(), filterprocessor.NewFactory(), metricstransformprocessor.NewFactory())
}
