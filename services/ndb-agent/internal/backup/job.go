// Package backup moves NDB's native backups between data nodes, a bucket and ndb_restore.
//
// A backup is a folder in the bucket. Each data node has its files below node-N/, and a manifest node-N.json,
// which is written last: a part without one does not count.
package backup

import (
	"context"
	"os/exec"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/services/ndb-agent/internal/process"
)

// Run carries out the Job that the pod's environment describes.
func Run(ctx context.Context) error {
	var job node.Job
	if err := agent.ReadConfig(&job); err != nil {
		return agent.Refuse("%v", err)
	}
	// Any other name would reach into other backups, or be the folder of them all.
	if job.Backup == "" || job.Backup == "." || job.Backup == ".." || strings.Contains(job.Backup, "/") {
		return agent.Refuse("%q cannot be the name of a backup", job.Backup)
	}
	bucket, err := openBucket(job.Bucket, job.Backup)
	if err != nil {
		return err
	}
	switch job.Action {
	case node.JobUpload:
		return upload(ctx, bucket, job, node.DataDir)
	case node.JobRestore:
		return restore(ctx, bucket, job, agent.ScratchDir, ndbRestore)
	case node.JobPurge:
		return purge(ctx, bucket, job.ID)
	}
	return agent.Refuse("the action %q is unknown", job.Action)
}

func ndbRestore(ctx context.Context, args []string) error {
	cmd := exec.Command("/usr/bin/ndb_restore", args...)
	cmd.Dir = agent.ScratchDir
	p, err := process.Start(cmd)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { p.Terminate(5 * time.Second) })()
	return p.Wait()
}
