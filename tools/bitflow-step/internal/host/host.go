// Package host measures the machine that it runs on.
package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/net"
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/stream"
)

// Meter makes samples of the host's metrics.
type Meter struct {
	header   *stream.Header
	tags     stream.Tags
	log      *zap.Logger
	before   reading
	reported string
}

// NewMeter returns a Meter whose samples have the given tags.
func NewMeter(tags stream.Tags, log *zap.Logger) (*Meter, error) {
	header, err := stream.NewHeader(metricNames()...)
	return &Meter{header: header, tags: tags, log: log}, err
}

// Measure returns a sample of the time since its last call, or nil the first time.
// What cannot be measured is NaN, so that one missing reading does not silence the rest.
func (m *Meter) Measure(ctx context.Context) *stream.Sample {
	now, err := read(ctx)
	if err != nil && err.Error() != m.reported {
		m.reported = err.Error()
		m.log.Warn("Some metrics cannot be measured", zap.Error(err))
	}
	before := m.before
	m.before = now
	if before.time.IsZero() {
		return nil
	}
	return &stream.Sample{Time: now.time, Tags: m.tags, Header: m.header, Values: values(before, now)}
}

func read(ctx context.Context) (reading, error) {
	r := reading{time: time.Now(), memoryPercent: unknown, diskPercent: unknown}
	var errs []error
	got := func(what string, err error) bool {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", what, err))
		}
		return err == nil
	}

	if times, err := cpu.TimesWithContext(ctx, false); got("CPU", err) && len(times) > 0 {
		t := times[0]
		r.cpuBusy, r.cpuIdle = t.User+t.Nice+t.System+t.Irq+t.Softirq+t.Steal, t.Idle+t.Iowait
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); got("memory", err) {
		r.memoryPercent = memory.UsedPercent
	}
	if usage, err := disk.UsageWithContext(ctx, "/"); got("disk space", err) {
		r.diskPercent = usage.UsedPercent
	}
	if disks, err := disk.IOCountersWithContext(ctx); got("disk traffic", err) {
		r.diskRead, r.diskWritten = counters{}, counters{}
		for name, d := range disks {
			if !virtualDisk.MatchString(name) {
				r.diskRead[name], r.diskWritten[name] = d.ReadBytes, d.WriteBytes
			}
		}
	}
	if interfaces, err := net.IOCountersWithContext(ctx, true); got("network traffic", err) {
		r.received, r.sent = counters{}, counters{}
		for _, i := range interfaces {
			if !virtualInterface.MatchString(i.Name) {
				r.received[i.Name], r.sent[i.Name] = i.BytesRecv, i.BytesSent
			}
		}
	}
	return r, errors.Join(errs...)
}
