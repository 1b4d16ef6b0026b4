package backups

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/api/database"
)

var noon = time.Date(2030, 1, 10, 12, 0, 0, 0, time.UTC)

func TestRetentionKeepsTheNewestGoodBackups(t *testing.T) {
	// Each letter is a day's backup, today's first: Succeeded, Failed or Running. An x is one that expires.
	for _, c := range []struct {
		backups    string
		count, age int32
		want       string
	}{
		{"SSSS", 0, 0, "...."},
		{"SSSS", 2, 0, "..xx"},
		{"RSSS", 2, 0, "...x"},
		{"FFFFFSS", 2, 0, "...xx.."},
		{"SFSS", 0, 0, ".x.."},
		{"SSSS", 0, 2, "...x"},
		{"FFFSS", 0, 1, "....x"},
	} {
		var backups []Run
		for i, letter := range c.backups {
			b := Run{Object: &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), CreationTimestamp: metav1.NewTime(noon.AddDate(0, 0, -i))}}, Progress: &database.Progress{}}
			b.Progress.Phase = map[rune]database.Phase{'S': database.PhaseSucceeded, 'F': database.PhaseFailed, 'R': database.PhaseRunning}[letter]
			backups = append(backups, b)
		}
		got := []byte(strings.Repeat(".", len(backups)))
		for _, b := range expired(backups, &database.Storage{MaxBackupCount: c.count, MaxBackupAge: c.age}, noon) {
			got[b.GetName()[0]-'0'] = 'x'
		}
		if string(got) != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestMissedBackupsAreMadeUpForByOne(t *testing.T) {
	due, next, err := dueAt("0 3 * * *", noon.AddDate(0, 0, -5).In(time.FixedZone("", 3600)), noon)
	if err != nil || !due.Equal(noon.Add(-9*time.Hour)) || !next.Equal(noon.Add(15*time.Hour)) {
		t.Errorf("got %v, %v, %v", due, next, err)
	}
	if due, _, _ := dueAt("@daily", noon.Add(-time.Hour), noon); !due.IsZero() {
		t.Errorf("one is due at %v", due)
	}
	for _, schedule := range []string{"0 3 * *", "0 0 30 2 *", "TZ=", " ", "@every 1s"} {
		if _, _, err := dueAt(schedule, noon, noon); err == nil {
			t.Errorf("%q is taken", schedule)
		}
	}
}
