// Package remotewrite is the endpoint remote-write://, for Prometheus remote write 1.0 and 2.0.
package remotewrite

import (
	"bitflow.com/bitflow/libs/endpoint"
)

// Protocol is for [endpoint.Register].
var Protocol = endpoint.Protocol{Scheme: "remote-write", Input: parseInput, Output: parseOutput}

const (
	defaultPath = "/api/v1/write"

	protobuf = "application/x-protobuf"
	// The messages of the two versions, as the parameter proto of the Content-Type names them.
	messageV1, messageV2 = "prometheus.WriteRequest", "io.prometheus.write.v2.Request"

	versionHeader     = "X-Prometheus-Remote-Write-Version"
	samplesWritten    = "X-Prometheus-Remote-Write-Samples-Written"
	histogramsWritten = "X-Prometheus-Remote-Write-Histograms-Written"
	exemplarsWritten  = "X-Prometheus-Remote-Write-Exemplars-Written"
)
