package cli

import (
	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/otlp"
	"bitflow.com/bitflow/libs/endpoint/remotewrite"
)

func init() { endpoint.Register(remotewrite.Protocol, otlp.GRPC, otlp.HTTP) }
