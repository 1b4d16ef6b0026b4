package gather

// cacheBytes is when a Cache starts afresh, to let go of what is no longer used.
const cacheBytes = 16 << 20

// Cache spares a codec from working out again what it has met before. Senders repeat the same series all the time, and
// naming one costs many times as much as reading its value. The zero value is empty.
type Cache[K comparable, V any] struct {
	// Known is for look-ups, in which a key that is converted from bytes is not copied.
	Known map[K]V
	bytes int
}

// Put adds an entry whose key and value take about so many bytes.
func (c *Cache[K, V]) Put(key K, v V, size int) {
	const overhead = 64
	if c.Known == nil || c.bytes > cacheBytes {
		c.Known, c.bytes = map[K]V{}, 0
	}
	c.Known[key], c.bytes = v, c.bytes+size+overhead
}
