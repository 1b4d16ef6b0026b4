package mgm

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// maxConfig is several times the encoded config of the largest cluster.
const maxConfig = 64 << 20

// The binary config is made of big-endian words: a header, sections of entries, and a checksum.
const (
	magicHigh, magicLow = 'N'<<24 | 'D'<<16 | 'B'<<8 | 'C', 'O'<<24 | 'N'<<16 | 'F'<<8 | '2'

	headerWords        = 9
	sectionHeaderWords = 3
	systemSection      = 6
	generationKey      = 2

	kindShift                        = 28
	kindWord, kindText, kindTwoWords = 1, 2, 4
)

// Generation returns the ConfigGenerationNumber of the config that the management node serves.
func (c Client) Generation(ctx context.Context) (int64, error) {
	return c.generation(ctx)
}

// GenerationOf returns that of the config which a data node runs.
func (c Client) GenerationOf(ctx context.Context, id int32) (int64, error) {
	return c.generation(ctx, fmt.Sprint("from_node: ", id))
}

func (c Client) generation(ctx context.Context, arguments ...string) (generation int64, err error) {
	// The server demands a version, and ignores it.
	arguments = append([]string{"version: 0"}, arguments...)
	err = c.do(ctx, request{"get config_v2", arguments, "get config reply", askTimeout, func(reply fields, rest io.Reader) error {
		if err := reply.result(); err != nil {
			return err
		}
		length, err := reply.number("Content-Length")
		if err != nil {
			return err
		} else if length > maxConfig {
			return fmt.Errorf("the config is longer than %d bytes", maxConfig)
		}
		generation, err = decodeGeneration(base64.NewDecoder(base64.StdEncoding, io.LimitReader(rest, length)))
		return err
	}})
	return generation, err
}

// decodeGeneration reads a whole binary config, but keeps none of it: that of a large cluster has megabytes.
func decodeGeneration(config io.Reader) (int64, error) {
	w := &words{in: bufio.NewReader(config)}
	if w.next() != magicHigh || w.next() != magicLow {
		return 0, errors.Join(errors.New("the config does not begin with NDBCONF2"), w.err)
	}
	checksumAt := w.next() - 1
	w.skipTo(headerWords)

	var generation int64
	for w.err == nil && w.read < checksumAt {
		start := w.read
		length, entries, section := w.next(), w.next(), w.next()
		if w.err == nil && (length < sectionHeaderWords || start+length > checksumAt) {
			return 0, fmt.Errorf("the config has a section of %d words at word %d of %d", length, start, checksumAt)
		}
		if section == systemSection {
			generation = w.find(generationKey, entries, start+length)
		}
		w.skipTo(start + length)
	}
	w.next()
	switch {
	case w.err != nil:
		return 0, fmt.Errorf("read the config: %w", w.err)
	case w.sum != 0:
		return 0, errors.New("the config's checksum is wrong")
	}
	return generation, nil
}

// words reads zeros after its first error.
type words struct {
	in   io.Reader
	word [4]byte
	read int64
	sum  uint32
	err  error
}

func (w *words) next() int64 {
	if w.err == nil {
		_, w.err = io.ReadFull(w.in, w.word[:])
	}
	if w.err != nil {
		return 0
	}
	word := binary.BigEndian.Uint32(w.word[:])
	w.read++
	w.sum ^= word
	return int64(word)
}

func (w *words) skipTo(position int64) {
	if w.err == nil && w.read > position {
		w.err = errors.New("an entry is longer than its section")
	}
	for w.err == nil && w.read < position {
		w.next()
	}
}

// find returns the number that a section has for a key, or 0.
func (w *words) find(key, entries, end int64) int64 {
	for ; entries > 0 && w.err == nil && w.read < end; entries-- {
		entry, value := w.next(), w.next()
		switch kind := entry >> kindShift; kind {
		case kindWord:
			if entry&(1<<kindShift-1) == key {
				return value
			}
		case kindTwoWords:
			w.next()
		case kindText:
			w.skipTo(w.read + (value+3)/4)
		default:
			w.err = errors.Join(w.err, fmt.Errorf("an entry is of the unknown kind %d", kind))
		}
	}
	return 0
}
