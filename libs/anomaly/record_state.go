package anomaly

import (
	"time"

	"bitflow.com/bitflow/libs/anomaly/trace"
	"bitflow.com/bitflow/libs/incident"
)

// codeRecords is for the end of a state. Without it, the next revision of a record would lack all that came before a restart.
func (s *Streams) codeRecords(c *coder) {
	for _, key := range sortedKeys(s.streams) {
		list(c, &s.streams[key].records, func(record **Record) {
			if c.reading {
				*record = &Record{Traces: map[string]*trace.Trace{}, changed: true}
			}
			(*record).code(c)
			s.recorder.count(*record, len((*record).Traces))
		})
	}
	c.broken = c.broken || len(s.Unfinished()) == 0
}

func (r *Record) code(c *coder) {
	c.text(&r.ID)
	c.text((*string)(&r.State))
	c.text(&r.Source)
	c.time(&r.Start, time.Millisecond)
	c.time(&r.Time, time.Microsecond)
	c.tags(&r.Tags)
	c.fixed(&r.Score, &r.Revision)
	c.counts(&r.after)
	upTo(c, &r.Count, 1<<30)
	list(c, &r.Series, func(s *incident.Series) {
		c.text(&s.Name)
		c.fixed(&s.Value, &s.Low, &s.High)
		t := r.Traces[s.Name]
		optional(c, &t, codeTrace)
		if t != nil {
			r.Traces[s.Name] = t
		}
	})
	list(c, &r.Silencers, func(s *Silencer) {
		list(c, &s.Args, c.text)
		c.text(&s.Effect)
	})
	optional(c, &r.causes, (*causes).code)
}

func codeTrace(t *trace.Trace, c *coder) {
	data, err := t.MarshalBinary()
	text := string(data)
	c.text(&text)
	if c.reading {
		err = t.UnmarshalBinary([]byte(text))
	}
	c.broken = c.broken || err != nil
}

func (all *causes) code(c *coder) {
	c.fixed(&all.interval, &all.followed)
	list(c, &all.othersNear, c.text)
	list(c, &all.series, func(s *cause) {
		c.text(&s.name)
		c.fixed(&s.joined, &s.size, &s.lowest, &s.highest, &s.lasted, &s.went[up], &s.went[down], &s.directed)
	})
}
