package history

import (
	"maps"
	"math"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/anomaly/trace"
	"bitflow.com/bitflow/libs/incident"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Outline returns what an incident's sample says. It has no revision yet.
func Outline(i *incident.Incident, source, step string) *pb.Incident {
	message := &pb.Incident{
		Id: i.ID, Source: asText(source), Step: step, Start: timestamppb.New(i.Start), End: timestamppb.New(i.Time),
		Open: i.State != incident.Closed, Tags: maps.Collect(i.Tags.All()), Score: i.Score, SeriesCount: int32(min(max(i.Count, len(i.Series)), math.MaxInt32)),
	}
	if i.Time.Before(i.Start) { // The source's clock has gone back.
		message.End = message.GetStart()
	}
	for _, s := range i.Series[:min(len(i.Series), incident.MaxSeries)] {
		message.Metrics = append(message.Metrics, s.Name)
		message.Series = append(message.Series, &pb.IncidentSeries{Name: s.Name, Value: s.Value, Low: s.Low, High: s.High, Description: asText(s.String())})
	}
	return message
}

// Detailed returns a copy of all that a record has.
func Detailed(r *anomaly.Record, step string) *pb.Incident {
	message := Outline(&r.Incident, r.Source, step)
	message.Revision = r.Revision
	for _, s := range message.GetSeries() {
		if t := r.Traces[s.GetName()]; t != nil {
			s.Trace = pointsOf(t)
		}
	}
	for _, s := range r.Silencers {
		message.Silencers = append(message.Silencers, &pb.Silencer{Args: s.Args, Effect: asText(s.Effect)})
	}
	return message
}

func pointsOf(t *trace.Trace) *pb.Trace {
	points := new(pb.Trace)
	add := func(at int64, value, low, high float64) {
		points.Times, points.Values = append(points.Times, float64(at)/1e3), append(points.Values, value)
		points.Lows, points.Highs = append(points.Lows, low), append(points.Highs, high)
	}
	nan, buckets := math.NaN(), t.Buckets()
	for i, b := range buckets {
		if b.AfterGap && i > 0 {
			add((buckets[i-1].Last+b.First)/2, nan, nan, nan)
		}
		if !b.Judged() {
			b.Low, b.High = nan, nan
		}
		first, second := b.Extremes()
		add(first.At, first.Value, b.Low, b.High)
		if second.At > first.At {
			add(second.At, second.Value, b.Low, b.High)
		}
	}
	return points
}

// asText is for what may hold any bytes, such as a name whose escapes are undone. A message can only carry UTF-8.
func asText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
