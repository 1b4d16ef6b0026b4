package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"bitflow.com/bitflow/tools/localcluster/internal/host"
)

// LogFile returns the file under logDir to which every run of that container appends its output.
func LogFile(logDir, namespace, pod, container string) string {
	return filepath.Join(logDir, namespace, pod, container+".log")
}

// A LogSpan is the part of a log file that one run of a container wrote.
type LogSpan struct {
	File  string
	Start int64
	// End returns where the span ends so far, and whether that is final.
	End func() (offset int64, final bool)
}

// Log returns the output of the container's latest run, or of the run before.
func (s *Sandbox) Log(container string, previous bool) (LogSpan, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := s.logs[container]
	// While a container waits for its restart, its latest run is also its previous one.
	if previous && s.statuses[container].State.Waiting == nil {
		if len(runs) < 2 {
			return LogSpan{}, fmt.Errorf("container %q in pod %q has no previous run", container, s.pod.Name)
		}
		return runs[0], nil
	}
	if len(runs) == 0 {
		return LogSpan{}, fmt.Errorf("container %q in pod %q is waiting to start", container, s.pod.Name)
	}
	return runs[len(runs)-1], nil
}

// endOfLog returns as much of the latest run's output as a kubelet puts into a status.
func (s *Sandbox) endOfLog(container string) string {
	const maxBytes = 2048
	span, err := s.Log(container, false)
	if err != nil {
		return ""
	}
	file, err := os.Open(span.File)
	if err != nil {
		return ""
	}
	defer file.Close()
	end, _ := span.End()
	text := make([]byte, min(end-span.Start, maxBytes))
	n, _ := file.ReadAt(text, end-int64(len(text)))
	return strings.ToValidUTF8(string(text[:n]), "")
}

// openLog begins the span of a new run; finish ends it.
func (s *Sandbox) openLog(container string) (_ *os.File, finish func(), _ error) {
	file, err := host.OpenLog(LogFile(s.runtime.LogDir, s.pod.Namespace, s.pod.Name, container))
	if err != nil {
		return nil, nil, err
	}
	start, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}

	end, final := start, false
	measure := func(last bool) (int64, bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if info, err := file.Stat(); err == nil && !final {
			end = max(end, info.Size())
		}
		final = final || last
		return end, final
	}
	span := LogSpan{File: file.Name(), Start: start, End: func() (int64, bool) { return measure(false) }}

	s.mu.Lock()
	defer s.mu.Unlock()
	runs := s.logs[container]
	s.logs[container] = append(runs[max(0, len(runs)-1):], span)
	return file, func() {
		measure(true)
		_ = file.Close()
	}, nil
}
