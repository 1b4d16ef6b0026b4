package launch

import (
	"path/filepath"
	"syscall"

	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
)

const jolokiaJar = agent.Dir + "/jolokia.jar"

// Install copies the agent and Jolokia, which stand side by side in the agent's image, to where the pod's other container finds them.
func Install() error { return agent.Install(node.Agent, filepath.Base(jolokiaJar)) }

// Nodetool becomes nodetool, logged in to this pod's node.
func Nodetool(args []string) error {
	cmd := java([]string{"-Xmx128m", "-XX:TieredStopAtLevel=1", "-Dcom.sun.jndi.rmiURLParsing=legacy"},
		append([]string{"org.apache.cassandra.tools.NodeTool", "--username", nodetoolUser, "--password-file", nodetoolLogin}, args...)...)
	if cmd.Err != nil {
		return cmd.Err
	}
	return syscall.Exec(cmd.Path, cmd.Args, cmd.Env)
}
