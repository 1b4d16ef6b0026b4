package cli

import (
	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/kafka"
	"bitflow.com/bitflow/libs/endpoint/mqtt"
	"bitflow.com/bitflow/libs/endpoint/nats"
)

func init() { endpoint.Register(nats.Protocol, kafka.Protocol, mqtt.Protocol) }
