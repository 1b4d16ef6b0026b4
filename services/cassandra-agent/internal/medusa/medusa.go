// Package medusa runs Medusa's command line in a Job, beside one node's volume. Unlike a sidecar, a Job
// restarts no node when it is added or changed, and takes no memory between backups.
package medusa

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/services/cassandra-agent/internal/volume"
)

const (
	settingsFile  = agent.ScratchDir + "/medusa.ini"
	cassandraFile = agent.ScratchDir + "/cassandra.yaml"
)

// Run carries out the order in the container's environment.
func Run(ctx context.Context) error {
	var job node.Job
	err := agent.ReadConfig(&job)
	if err != nil {
		return err
	}
	err = configure(job)
	if err != nil {
		return err
	}
	stored, err := find(ctx, job.Backup)
	switch {
	case err != nil:
		return err
	case job.Action == node.JobUpload:
		return upload(ctx, job, stored)
	case job.Action == node.JobDownload:
		return download(ctx, job, stored)
	case job.Action != node.JobPurge:
		return agent.Refuse("there is no action %q", job.Action)
	case stored == nil || stored.Started < job.Created: // It is gone, or was never this object's.
		return nil
	}
	_, err = medusa(ctx, "delete-backup", "--all-nodes", "--backup-name", job.Backup)
	return err
}

func configure(job node.Job) error {
	sections := map[string]map[string]string{
		"storage":   maps.Clone(job.Storage),
		"cassandra": {"config_file": cassandraFile, "use_sudo": "False"},
		// Medusa then calls each node by the name of its pod, and not by an address that may change.
		"kubernetes": {"enabled": "True"},
	}
	// A purge deletes the files that no backup lists, and a day's grace spares those of one that is being uploaded.
	maps.Copy(sections["storage"], map[string]string{"fqdn": "job", "ssl_verify": "True", "backup_grace_period_in_days": "1"})
	if job.Action == node.JobUpload {
		sections["cassandra"]["cql_k8s_secrets_path"] = node.LoginDir
	}
	if job.ClientTLS {
		sections["cassandra"]["certfile"] = agent.TLSDir + "/" + agent.KeyAuthority
	}
	var settings []byte
	for name, section := range sections {
		settings = fmt.Appendf(settings, "[%s]\n", name)
		for key, value := range section {
			if strings.ContainsAny(value, "\r\n") {
				return agent.Refuse("the setting %s has a line break", key)
			}
			settings = fmt.Appendf(settings, "%s = %s\n", key, value)
		}
	}
	cassandra, err := yaml.Marshal(map[string]any{"listen_address": job.Host, "data_file_directories": []string{volume.Volume(node.DataDir).Path(volume.Data)}})
	return errors.Join(err, os.WriteFile(settingsFile, settings, 0o600), os.WriteFile(cassandraFile, cassandra, 0o600))
}

// medusa returns what the program prints. If it fails, the error has the last of that.
func medusa(ctx context.Context, args ...string) ([]byte, error) {
	var printed, logged bytes.Buffer
	cmd := exec.CommandContext(ctx, "medusa", append([]string{"--config-file", settingsFile}, args...)...)
	cmd.Stdout, cmd.Stderr = &printed, io.MultiWriter(os.Stdout, &logged)
	if err := cmd.Run(); err != nil {
		return nil, &failure{strings.TrimSpace(printed.String()), fmt.Errorf("medusa ended with %w: %s", err, lastLine(logged.String()))}
	}
	return printed.Bytes(), nil
}

type failure struct {
	printed string
	error
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}

// backup is as `medusa list-backups` prints one.
type backup struct {
	Name     string
	Started  int64
	Finished *int64
	Nodes    []struct {
		FQDN    string
		Version string `json:"release_version"`
	}
	Incomplete int `json:"incomplete_nodes"`
	Missing    int `json:"missing_nodes"`
}

// find returns nil if the bucket has no backup of that name.
func find(ctx context.Context, name string) (*backup, error) {
	printed, err := medusa(ctx, "list-backups", "--show-all", "--output", "json")
	if err != nil {
		return nil, err
	}
	var all []backup
	if err := json.Unmarshal([]byte(lastLine(string(printed))), &all); err != nil {
		return nil, fmt.Errorf("read Medusa's list of backups: %w", err)
	}
	if at := slices.IndexFunc(all, func(b backup) bool { return b.Name == name }); at >= 0 {
		return &all[at], nil
	}
	return nil, nil
}

func upload(ctx context.Context, job node.Job, stored *backup) error {
	if stored != nil && stored.Started < job.Created {
		return agent.Refuse("the bucket already has an older backup named %s: choose another name", job.Backup)
	}
	_, err := medusa(ctx, "--fqdn", job.Pod, "backup-node", "--backup-name", job.Backup, "--mode", job.Mode, "--use-existing-snapshot", "--keep-snapshot")
	return err
}
