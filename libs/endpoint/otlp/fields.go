package otlp

import "bitflow.com/bitflow/libs/endpoint/internal/wire"

// The fields of opentelemetry/proto/metrics/v1/metrics.proto and those that it imports.
const (
	requestResource   = 1*wire.Field + wire.Bytes
	resourceItself    = 1*wire.Field + wire.Bytes
	resourceScope     = 2*wire.Field + wire.Bytes
	resourceAttribute = 1*wire.Field + wire.Bytes
	scopeMetric       = 2*wire.Field + wire.Bytes

	metricName        = 1*wire.Field + wire.Bytes
	metricGauge       = 5*wire.Field + wire.Bytes
	metricSum         = 7*wire.Field + wire.Bytes
	metricHistogram   = 9*wire.Field + wire.Bytes
	metricExponential = 10*wire.Field + wire.Bytes
	metricSummary     = 11*wire.Field + wire.Bytes

	dataPoint       = 1*wire.Field + wire.Bytes
	dataTemporality = 2*wire.Field + wire.Varint
	dataMonotonic   = 3*wire.Field + wire.Varint

	pointStart = 2*wire.Field + wire.Fixed64
	pointTime  = 3*wire.Field + wire.Fixed64
	// A histogram's point has other numbers for these two.
	pointAttribute = 7*wire.Field + wire.Bytes
	pointFlags     = 8*wire.Field + wire.Varint

	numberDouble = 4*wire.Field + wire.Fixed64
	numberInt    = 6*wire.Field + wire.Fixed64

	distributionCount = 4*wire.Field + wire.Fixed64
	distributionSum   = 5*wire.Field + wire.Fixed64

	histogramBuckets   = 6*wire.Field + wire.Bytes
	histogramBucket    = 6*wire.Field + wire.Fixed64
	histogramBounds    = 7*wire.Field + wire.Bytes
	histogramBound     = 7*wire.Field + wire.Fixed64
	histogramAttribute = 9*wire.Field + wire.Bytes
	histogramFlags     = 10*wire.Field + wire.Varint

	summaryQuantile = 6*wire.Field + wire.Bytes
	quantileRank    = 1*wire.Field + wire.Fixed64
	quantileValue   = 2*wire.Field + wire.Fixed64

	temporalityDelta      = 1
	temporalityCumulative = 2
	// flagNoValue is OTLP's stale marker.
	flagNoValue = 1
)
