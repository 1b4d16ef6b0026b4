package podstate

// MessageHandedOver is the message of the condition Connected on a surplus shard that may be deleted.
const MessageHandedOver = "this shard has handed over its sources"

// HandedOver reports whether the pod's agent runs, and has said that. The pod may be nil.
func (p *Pod) HandedOver() bool { return p != nil && p.ConnectivityMessage == MessageHandedOver }
