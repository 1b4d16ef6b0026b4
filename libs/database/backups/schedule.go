package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/api/database"
	"bitflow.com/bitflow/libs/database/control"
)

// Schedule says when a cluster is backed up.
type Schedule struct {
	// Cron is empty for never, and Field is where the spec has it.
	Cron, Field string
	Storage     *database.Storage
	Series      []Series

	// Last and Warnings are part of the cluster's status.
	Last     **metav1.Time
	Warnings *[]string
}

// Series is the scheduled backups of one target.
type Series struct {
	// Backups are in the order of their names, which end with the time.
	Backups []Run
	// New returns one whose name ends with that. It has no owner, as it is needed most when its cluster is gone.
	// New is nil while the target takes none.
	New func(suffix string) client.Object
}

// KeepSchedule creates the backups that are due, and has the expired ones purged. It returns when to look again.
func (r *Runner) KeepSchedule(ctx context.Context, cluster client.Object, s Schedule, now time.Time) (time.Duration, error) {
	if s.Cron == "" {
		*s.Last = nil
		return control.Resync, nil
	}
	*s.Last = cmp.Or(*s.Last, new(metav1.NewTime(now.Truncate(time.Second))))
	due, next, err := dueAt(s.Cron, (*s.Last).Time, now)
	if err != nil {
		err = fmt.Errorf("%s: %w", s.Field, err)
		*s.Warnings = append(*s.Warnings, err.Error()) // Ready shows only the first of several faults.
		return control.Resync, control.Invalid(err)
	}
	for _, series := range s.Series {
		if !due.IsZero() && series.New != nil {
			err = errors.Join(err, r.start(ctx, cluster, series.New(due.UTC().Format("20060102-150405")), series.Backups))
		}
		for _, backup := range expired(series.Backups, s.Storage, now) {
			err = errors.Join(err, control.Patch(ctx, r.Client, backup.Object, `{"spec": {"purge": true}}`))
		}
		if ended := slices.DeleteFunc(series.Backups, func(b Run) bool { return !b.Ended() }); len(ended) > 0 && ended[len(ended)-1].Progress.Phase == database.PhaseFailed {
			*s.Warnings = append(*s.Warnings, fmt.Sprintf("the last scheduled backup, %s, has failed", ended[len(ended)-1].GetName()))
		}
	}
	if !due.IsZero() && err == nil {
		*s.Last = new(metav1.NewTime(due))
	}
	return min(next.Sub(now), control.Resync), err
}

func (r *Runner) start(ctx context.Context, cluster, wanted client.Object, earlier []Run) error {
	for _, backup := range earlier {
		if backup.GetName() != wanted.GetName() && !backup.Ended() {
			r.Events.Eventf(cluster, corev1.EventTypeWarning, "BackupSkipped", "No backup %s is made, as %s has not ended", wanted.GetName(), backup.GetName())
			return nil
		}
	}
	return client.IgnoreAlreadyExists(r.Client.Create(ctx, wanted))
}

// dueAt returns the latest time of a schedule that has passed since last, or the zero time, and the time after that.
// Backups that were missed while no manager ran are made up for by one.
func dueAt(schedule string, last, now time.Time) (due, next time.Time, _ error) {
	// The parser panics on a time zone with nothing after it, so none is taken from the user.
	times, err := cron.ParseStandard("CRON_TZ=UTC " + schedule)
	if err != nil {
		return due, next, err
	}
	if _, counted := times.(cron.ConstantDelaySchedule); counted {
		return due, next, errors.New("@every is not supported: give times of the day")
	}
	for next = times.Next(last); !next.IsZero() && !next.After(now); next = times.Next(next) {
		due = next
	}
	if next.IsZero() {
		return due, next, fmt.Errorf("%q never comes", schedule)
	}
	return due, next, nil
}

// expired returns those of a series that are not to be kept. Failed ones count for nothing, so that a run
// of them cannot push out the good ones, and the newest good one always stays.
func expired(backups []Run, storage *database.Storage, now time.Time) (found []Run) {
	const keptFailures = 3
	good, failed := 0, 0
	for _, backup := range slices.SortedFunc(slices.Values(backups), func(a, b Run) int {
		return cmp.Or(b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time), cmp.Compare(b.GetName(), a.GetName()))
	}) {
		tooMany := storage.MaxBackupCount > 0 && good >= int(storage.MaxBackupCount)
		tooOld := storage.MaxBackupAge > 0 && now.Sub(backup.GetCreationTimestamp().Time) > time.Duration(storage.MaxBackupAge)*day
		switch phase := backup.Progress.Phase; {
		case backup.Purge || !backup.Ended():
		case phase == database.PhaseFailed && good == 0 && failed < keptFailures:
			failed++
		case phase == database.PhaseFailed || good > 0 && (tooMany || tooOld):
			found = append(found, backup)
		default:
			good++
		}
	}
	return found
}
