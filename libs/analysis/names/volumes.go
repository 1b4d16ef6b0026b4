package names

// The volumes that the operator adds to a pod, and where the agent's container has them.
const (
	TokenVolume      = "bitflow-token"
	TokenDir         = "/var/run/secrets/bitflow.com"
	CheckpointVolume = "bitflow-checkpoint"
	CheckpointDir    = "/var/lib/bitflow/checkpoint"
)
