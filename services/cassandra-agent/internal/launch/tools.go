package launch

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"bitflow.com/bitflow/libs/cassandra/node"
)

const jolokiaJar = node.AgentDir + "/jolokia.jar"

// Install copies the agent and Jolokia, which stand side by side in the agent's image, to where the pod's other container finds them.
func Install() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return errors.Join(copyFile(self, node.Agent), copyFile(filepath.Join(filepath.Dir(self), filepath.Base(jolokiaJar)), jolokiaJar))
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o755)
}

// Nodetool becomes nodetool, logged in to this pod's node.
func Nodetool(args []string) error {
	cmd := java([]string{"-Xmx128m", "-XX:TieredStopAtLevel=1", "-Dcom.sun.jndi.rmiURLParsing=legacy"},
		append([]string{"org.apache.cassandra.tools.NodeTool", "--username", nodetoolUser, "--password-file", nodetoolLogin}, args...)...)
	if cmd.Err != nil {
		return cmd.Err
	}
	return syscall.Exec(cmd.Path, cmd.Args, cmd.Env)
}
