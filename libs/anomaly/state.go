package anomaly

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
)

// stateVersion is the first byte of a state. Then come the fields in the order of the code methods
// below, and a CRC-32 of it all. Users' checkpoints hold states, so every version must stay readable.
const stateVersion = 1

// MarshalBinary returns all that d has learned. Equal detectors give equal bytes.
func (d *Detector) MarshalBinary() ([]byte, error) {
	c := coder{data: []byte{stateVersion}}
	d.code(&c)
	return binary.BigEndian.AppendUint32(c.data, crc32.ChecksumIEEE(c.data)), nil
}

// UnmarshalBinary makes d go on exactly as the detector that gave the state would. An error leaves d as it was.
func (d *Detector) UnmarshalBinary(state []byte) error {
	end := len(state) - crc32.Size
	if end < 1 || crc32.ChecksumIEEE(state[:end]) != binary.BigEndian.Uint32(state[end:]) {
		return errors.New("the detector's state is corrupt: its checksum is wrong")
	}
	if state[0] != stateVersion {
		return fmt.Errorf("the detector's state has version %d, and this release reads version %d", state[0], stateVersion)
	}
	var restored Detector
	c := coder{data: state[1:end], reading: true}
	if restored.code(&c); c.broken || len(c.data) > 0 {
		return errors.New("the detector's state is corrupt: it does not follow its format")
	}
	*d = restored
	return nil
}

func (d *Detector) code(c *coder) {
	c.counts(&d.samples, &d.calmIn)
	c.floats(&d.reported)
	names := slices.Sorted(maps.Keys(d.models))
	for i := range length(c, &names, MaxMetrics) {
		c.text(&names[i])
		if c.broken {
			return
		}
		if c.reading {
			d.model(names[i])
		}
		d.models[names[i]].code(c)
	}
}

func (m *model) code(c *coder) {
	c.counts(&m.count, &m.lastSeen)
	c.views(m.level[:])
	c.views(m.roughness[:])
	m.jump.code(c)
	m.calendar.code(c)
}

func (cal *calendar) code(c *coder) {
	c.integer(&cal.hour)
	c.counts(&cal.count, &cal.countBefore)
	c.floats(&cal.sum)
	for i := range length(c, &cal.means, keptHours) {
		c.floats(&cal.means[i])
	}
	for i := range cal.cycles {
		cycle := &cal.cycles[i]
		if c.counts(&cycle.count); cycle.count > 0 {
			c.floats(&cycle.miss, &cycle.flatMiss)
			c.views(cycle.stray[:])
		}
	}
}

func (v *view) code(c *coder) {
	c.floats(&v.value, &v.mean, &v.records)
	v.extent.code(c)
	v.pending.code(c)
	for i := range v.epoch {
		v.epoch[i].code(c)
	}
}

func (e *extent) code(c *coder) {
	if c.flag(&e.known); e.known {
		c.floats(&e.low, &e.high)
	}
}

// coder either writes the fields that it is shown or reads them, so that the two cannot disagree.
type coder struct {
	data            []byte // what is written so far, or still to be read
	reading, broken bool
}

func (c *coder) views(views []view) {
	for i := range views {
		views[i].code(c)
	}
}

func (c *coder) integer(field *int64) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, *field)
	} else if value, size := binary.Varint(c.data); size > 0 {
		*field, c.data = value, c.data[size:]
	} else {
		c.broken = true
	}
}

// bounded codes a number from 0 to most.
func (c *coder) bounded(value, most int64) int64 {
	if c.integer(&value); value < 0 || value > most {
		c.broken = true
		return 0
	}
	return value
}

func (c *coder) counts(fields ...*int64) {
	for _, field := range fields {
		*field = c.bounded(*field, math.MaxInt64/2)
	}
}

func (c *coder) flag(field *bool) {
	var value int64
	if *field {
		value = 1
	}
	*field = c.bounded(value, 1) == 1
}

func (c *coder) floats(fields ...*float64) {
	for _, field := range fields {
		if !c.reading {
			c.data = binary.BigEndian.AppendUint64(c.data, math.Float64bits(*field))
		} else if bits := c.take(8); bits != nil {
			*field = math.Float64frombits(binary.BigEndian.Uint64(bits))
		}
	}
}

func (c *coder) text(field *string) {
	if size := c.bounded(int64(len(*field)), math.MaxInt32); c.reading {
		*field = string(c.take(int(size)))
	} else {
		c.data = append(c.data, *field...)
	}
}

func (c *coder) take(size int) (taken []byte) {
	if size > len(c.data) {
		c.broken = true
		return nil
	}
	taken, c.data = c.data[:size], c.data[size:]
	return taken
}

// length codes the length of a list, and returns it. A list that is being read is made that long.
func length[T any](c *coder, list *[]T, most int64) int {
	if size := c.bounded(int64(len(*list)), most); c.reading {
		*list = make([]T, size)
	}
	return len(*list)
}
