package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// A digest stands for text in a key, which thus has a fixed length, and nothing in it that a user chose.
type digest [16]byte

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest(sum[:])
}

func nameOf(parts ...string) digest { return digestOf(encodeTexts(parts)) }

// appendOrdered writes a number so that bytes compare as numbers do.
func appendOrdered(key []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(n)^1<<63)
}

func ordered(key []byte) int64 { return int64(binary.BigEndian.Uint64(key) ^ 1<<63) }

// maxKeyBytes is more than any key has.
const maxKeyBytes = 80

// past gives a bound that is above all keys with a prefix, and below all later ones.
func past(prefix []byte) []byte {
	return slices.Concat(prefix, bytes.Repeat([]byte{0xff}, maxKeyBytes-len(prefix)))
}

func encodeTexts(texts []string) []byte {
	size := 0
	for _, text := range texts {
		size += len(text) + 2
	}
	data := make([]byte, 0, size)
	for _, text := range texts {
		data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
	}
	return data
}

func decodeTexts(packed []byte) (texts []string, _ error) {
	data, err := unpack(nil, packed)
	if err != nil {
		return nil, err
	}
	all, d := string(data), decoder{data: data}
	for len(d.data) > 0 {
		size := len(d.chunk())
		end := len(all) - len(d.data)
		texts = append(texts, all[end-size:end])
	}
	return texts, d.err
}

func encodeTags(tags map[string]string) []byte {
	texts := make([]string, 0, 2*len(tags))
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		texts = append(texts, key, tags[key])
	}
	return encodeTexts(texts)
}

func tagsOf(texts []string) map[string]string {
	tags := make(map[string]string, len(texts)/2)
	for ; len(texts) >= 2; texts = texts[2:] {
		tags[texts[0]] = texts[1]
	}
	return tags
}

// A decoder takes fields off the front of its data. After an error it gives zeros.
type decoder struct {
	data []byte
	err  error
}

func (d *decoder) unsigned() uint64 {
	n, size := binary.Uvarint(d.data)
	if size <= 0 {
		d.data, d.err = nil, errDamaged
		return 0
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) signed() int64 {
	n := d.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

// chunk takes bytes that follow their length.
func (d *decoder) chunk() []byte {
	size := d.unsigned()
	if size > uint64(len(d.data)) {
		d.data, d.err = nil, errDamaged
		return nil
	}
	chunk := d.data[:size]
	d.data = d.data[size:]
	return chunk
}

func appendChunk(data, chunk []byte) []byte {
	return append(binary.AppendUvarint(data, uint64(len(chunk))), chunk...)
}

// The first byte of packed data.
const (
	verbatim = iota
	compressed
)

// Neither fails with valid options.
var (
	compressor, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2),
		zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(4), zstd.WithDecoderMaxMemory(64<<20))
)

// pack compresses data, if that makes it smaller.
func pack(data []byte) []byte {
	if len(data) > 64 {
		if packed := compressor.EncodeAll(data, []byte{compressed}); len(packed) < len(data) {
			return packed
		}
	}
	return unpacked(data)
}

// unpacked has the form of packed data, for a log, where time counts more than space.
func unpacked(data []byte) []byte {
	return append(append(make([]byte, 0, 1+len(data)), verbatim), data...)
}

// unpack may use the buffer, or give a part of packed.
func unpack(buffer, packed []byte) ([]byte, error) {
	if len(packed) == 0 || packed[0] > compressed {
		return nil, errDamaged
	} else if packed[0] == verbatim {
		return packed[1:], nil
	}
	data, err := decompressor.DecodeAll(packed[1:], buffer[:0])
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return data, nil
}
