package demo

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/stream"
)

const seriesTag = "series"

// recording is a CSV file to replay.
type recording struct {
	number  int
	path    string
	samples int
}

func readRecordings(dir string) ([]recording, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("--data: %w", err)
	}
	var recordings []recording
	for _, entry := range entries {
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || !strings.EqualFold(filepath.Ext(entry.Name()), ".csv") {
			continue
		}
		r := recording{number: len(recordings) + 1, path: filepath.Join(dir, entry.Name())}
		if r.samples, err = countSamples(r.path); err != nil {
			return nil, fmt.Errorf("--data: %s: %w", r.path, err)
		}
		recordings = append(recordings, r)
	}
	if len(recordings) == 0 {
		return nil, fmt.Errorf("--data: %s has no .csv file", dir)
	}
	return recordings, nil
}

func countSamples(path string) (int, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	defer file.Close()
	reader := stream.NewReader(file)
	var sample stream.Sample
	for count := 0; ; count++ {
		if err := reader.Read(&sample); errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return 0, err
		}
	}
}

// step returns a singleton that serves the recording. The file is mounted under a plain name, so
// that nothing in its path is taken for a URL or a variable.
func (r recording) step() *apiv1.BitflowStep {
	series := strings.TrimSuffix(filepath.Base(r.path), filepath.Ext(r.path))
	return &apiv1.BitflowStep{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("replay-", r.number)},
		Spec: apiv1.StepSpec{
			Type: apiv1.Singleton,
			Template: apiv1.PodTemplate{Spec: corev1.PodSpec{
				Containers: []corev1.Container{{
					Name:  "replay",
					Image: "bitflow-step",
					Args: []string{
						"replay", "--in", "/data/series.csv", "--out", "listen://:9000",
						"--tag", seriesTag + "=" + asArgument(series),
					},
					VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data/series.csv", ReadOnly: true}},
				}},
				Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: r.path}}}},
			}},
			Outputs: []apiv1.Output{{Name: "raw", URL: "tcp://:9000", Labels: map[string]string{"demo": "raw"}}},
		},
	}
}
