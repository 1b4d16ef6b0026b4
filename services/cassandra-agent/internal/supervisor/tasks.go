package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/cassandra-agent/internal/jolokia"
	"bitflow.com/bitflow/services/cassandra-agent/internal/volume"
)

func (a *supervisor) StartTask(ctx context.Context, request *pb.StartTaskRequest) (*pb.StartTaskResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.state != pb.State_STATE_UP {
		return nil, errNotUp
	}
	if task := request.GetTask(); task != nil && !a.task.GetRunning() {
		task.Running, a.task = true, task
		go a.runTask(context.WithoutCancel(ctx), task)
	}
	return &pb.StartTaskResponse{}, nil
}

func (a *supervisor) runTask(ctx context.Context, task *pb.Task) {
	log := slog.With("task", task.GetKind().String(), "keyspaces", task.GetKeyspaces())
	log.Info("Starting a task")
	err := perform(ctx, task)
	if err == nil && task.GetKind() == pb.Task_KIND_DECOMMISSION {
		return // It counts as running until the node is seen to have left.
	} else if err == nil {
		err = a.change(func(r *volume.Record) { r.Mark(task.GetMarks()) })
	}
	log.Info("The task has ended", "error", err)

	a.mu.Lock()
	defer a.mu.Unlock()
	task.Running, a.taskEnded = false, time.Now()
	if err != nil {
		task.Error = err.Error()
	}
}

func perform(ctx context.Context, task *pb.Task) error {
	if task.GetKind() == pb.Task_KIND_DECOMMISSION {
		return jolokia.Do(ctx, jolokia.Call(nil, storageService, "decommission", task.GetForce()))
	}
	for _, keyspace := range task.GetKeyspaces() {
		var err error
		switch task.GetKind() {
		case pb.Task_KIND_REPAIR:
			err = repair(ctx, keyspace, task.GetDatacenter())
		case pb.Task_KIND_CLEANUP:
			err = cleanUp(ctx, keyspace)
		case pb.Task_KIND_REBUILD:
			err = jolokia.Do(ctx, jolokia.Call(nil, storageService, "rebuild(java.lang.String,java.lang.String,java.lang.String,java.lang.String)",
				task.GetDatacenter(), keyspace, nil, nil))
		default:
			err = errors.New("this agent does not know that task")
		}
		if err != nil {
			return fmt.Errorf("keyspace %s: %w", keyspace, err)
		}
	}
	return nil
}

func cleanUp(ctx context.Context, keyspace string) error {
	const jobs = 1 // Each rewrites a file, and needs room for its copy.
	var code int
	err := jolokia.Do(ctx, jolokia.Call(&code, storageService, "forceKeyspaceCleanup(int,java.lang.String,[Ljava.lang.String;)", jobs, keyspace, []string{}))
	if err == nil && code != 0 {
		return errors.New("the cleanup was aborted")
	}
	return err
}

func repair(ctx context.Context, keyspace, datacenter string) error {
	options := map[string]string{"incremental": "false", "parallelism": "parallel", "ignoreUnreplicatedKeyspaces": "true"}
	if datacenter != "" {
		options["dataCenters"] = datacenter
	}
	var number int
	err := jolokia.Do(ctx, jolokia.Call(&number, storageService, "repairAsync", keyspace, options))
	if err != nil || number == 0 { // With one replica there is nothing to compare.
		return err
	}
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		time.Sleep(pause)
		var report []string
		err := jolokia.Do(ctx, jolokia.Call(&report, storageService, "getParentRepairStatus", number))
		switch {
		case err != nil:
			return err
		case len(report) == 0 || report[0] == "IN_PROGRESS":
		case report[0] == "COMPLETED":
			return nil
		default:
			return fmt.Errorf("the repair failed: %s", strings.Join(report[1:], "; "))
		}
	}
}
