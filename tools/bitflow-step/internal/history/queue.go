package history

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// maxBody is the gateway's limit. Requests are filled to parcelSize, so that an incident does not wait long behind one.
	maxBody, parcelSize = 4 << 20, 1 << 20
	// partSize bounds the names of a batch, and its values. With the longest tags, it still fits into a request.
	partSize = 512 << 10
	// itemOverhead and nameOverhead are the bytes of memory that an item and a metric take beside their text.
	itemOverhead, nameOverhead = 512, 16
)

// item is an incident or a batch that waits to be stored.
type item struct {
	incident *pb.Incident
	batch    *pb.SampleBatch
	key      streamKey // of the batch
	size     int64
	// sealed says that it may be on its way, and must not change. done says that it needs no more sending.
	sealed, done bool
}

type streamKey struct {
	source string
	tags   stream.Tags
	header *stream.Header
}

// lane is items in the order in which they came.
type lane struct {
	items []*item
	bytes int64
}

// queue holds what is not yet stored. It does no I/O.
type queue struct {
	incidents, samples lane
	// filling has the batches that the next sample of a stream goes into. A wide sample is split among several.
	filling map[streamKey][]*item
}

func (q *queue) isEmpty() bool { return len(q.incidents.items)+len(q.samples.items) == 0 }

func (l *lane) push(it *item) {
	l.items = append(l.items, it)
	l.bytes += it.size
}

// addIncident replaces an earlier revision.
func (q *queue) addIncident(i *pb.Incident) {
	it := &item{incident: i, size: int64(proto.Size(i)) + itemOverhead*int64(1+len(i.GetSeries()))}
	at := slices.IndexFunc(q.incidents.items, func(it *item) bool { return it.incident.GetId() == i.GetId() })
	if at < 0 {
		q.incidents.push(it)
	} else if old := q.incidents.items[at]; old.incident.GetRevision() < i.GetRevision() {
		q.incidents.items[at] = it
		q.incidents.bytes += it.size - old.size
	}
}

func (q *queue) addSample(source string, s *stream.Sample) {
	key := streamKey{source, s.Tags, s.Header}
	parts := q.filling[key]
	if parts == nil || slices.ContainsFunc(parts, (*item).isFull) {
		parts = q.startBatches(key)
	}
	values := s.Values
	for _, it := range parts {
		b := it.batch
		before := cap(b.Times) + cap(b.Values)
		b.Times, b.Values = append(b.Times, s.Time.UnixMicro()), append(b.Values, values[:len(b.Metrics)]...)
		values = values[len(b.Metrics):]
		grown := 8 * int64(cap(b.Times)+cap(b.Values)-before)
		it.size, q.samples.bytes = it.size+grown, q.samples.bytes+grown
	}
}

func (it *item) isFull() bool {
	return it.sealed || 8*(len(it.batch.GetTimes())+len(it.batch.GetValues())) >= partSize/2
}

func (q *queue) startBatches(key streamKey) (parts []*item) {
	tags := maps.Collect(key.tags.All())
	for names := key.header.Metrics(); len(names) > 0; {
		count, size := 1, len(names[0])+nameOverhead
		for count < len(names) && size+len(names[count])+nameOverhead <= partSize {
			count, size = count+1, size+len(names[count])+nameOverhead
		}
		it := &item{
			batch: &pb.SampleBatch{Source: asText(key.source), Tags: tags, Metrics: names[:count]},
			key:   key, size: int64(itemOverhead + size + len(key.source) + len(key.tags.String()) + 2*nameOverhead*len(tags)),
		}
		q.samples.push(it)
		parts, names = append(parts, it), names[count:]
	}
	if q.filling == nil {
		q.filling = map[streamKey][]*item{}
	}
	if parts != nil {
		q.filling[key] = parts
	}
	return parts
}

// addAll takes what all has returned.
func (q *queue) addAll(records *pb.Records) {
	for _, i := range records.GetIncidents() {
		q.addIncident(i)
	}
	for _, b := range records.GetBatches() {
		q.samples.push(&item{batch: b, size: int64(proto.Size(b)) + itemOverhead, sealed: true})
	}
}

// all returns everything that waits, and leaves it in the queue.
func (q *queue) all() *pb.Records {
	clear(q.filling)
	return recordsOf(slices.Concat(q.incidents.items, q.samples.items))
}

// parcel returns what to send next: incidents for as long as there are any. It stays in the queue until it is removed.
func (q *queue) parcel() (items []*item) {
	from := &q.incidents
	if len(from.items) == 0 {
		from = &q.samples
	}
	var size int64
	for _, it := range from.items {
		size += it.size
		if size > parcelSize && len(items) > 0 {
			break
		}
		it.sealed, items = true, append(items, it)
	}
	return items
}

func (q *queue) remove(items []*item) {
	for _, it := range items {
		it.done = true
		if slices.Contains(q.filling[it.key], it) {
			delete(q.filling, it.key)
		}
	}
	for _, l := range []*lane{&q.incidents, &q.samples} {
		l.items = slices.DeleteFunc(l.items, func(it *item) bool {
			if it.done {
				l.bytes -= it.size
			}
			return it.done
		})
	}
}

func recordsOf(items []*item) *pb.Records {
	records := new(pb.Records)
	for _, it := range items {
		if it.incident != nil {
			records.Incidents = append(records.Incidents, it.incident)
		} else {
			records.Batches = append(records.Batches, it.batch)
		}
	}
	return records
}

// Count is an amount of records.
type Count struct{ Incidents, Samples int }

// CountOf counts a sample that is split among batches once for each.
func CountOf(records *pb.Records) Count {
	count := Count{Incidents: len(records.GetIncidents())}
	for _, b := range records.GetBatches() {
		count.Samples += len(b.GetTimes())
	}
	return count
}
