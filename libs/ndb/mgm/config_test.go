package mgm

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
)

// encode puts the header before sections, and the checksum after them.
func encode(sections []byte) []byte {
	config := []byte("NDBCONF2")
	sections = sections[:len(sections)/4*4]
	config = append(append(config, pack(uint32(10+len(sections)/4), 2, 5, 1, 0, 0, 0)...), sections...)
	var sum uint32
	for word := range slices.Chunk(config, 4) {
		sum ^= binary.BigEndian.Uint32(word)
	}
	return append(config, pack(sum)...)
}

func pack(words ...uint32) []byte {
	packed, _ := binary.Append(nil, binary.BigEndian, words)
	return packed
}

func sections(generation uint32) []byte {
	return pack(
		5, 1, 1, 1<<28|2, 99, // The key of the generation means something else in another section.
		12, 3, 6, 2<<28|3, 5, 0x6e616d65, 0, 4<<28|9, 1, 2, 1<<28|2, generation,
		5, 1, 1, 1<<28|3, 3)
}

// configReply has its base64 in lines, as ndb_mgmd sends it.
func configReply(generation uint32) string {
	lines := slices.Collect(slices.Chunk(base64.StdEncoding.AppendEncode(nil, encode(sections(generation))), 76))
	text := bytes.Join(lines, []byte("\n"))
	return fmt.Sprintf("get config reply\nresult: Ok\nContent-Length: %d\nContent-Type: ndbconfig/octet-stream\nContent-Transfer-Encoding: base64\n\n%s\n", len(text), text)
}

func TestADamagedConfigIsAnError(t *testing.T) {
	for i := range encode(sections(7)) {
		config := encode(sections(7))
		config[i] ^= 0x10
		if generation, err := decodeGeneration(bytes.NewReader(config)); err == nil {
			t.Errorf("got generation %d in spite of byte %d", generation, i)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(sections(7))
	f.Add(encode(sections(7)))
	f.Fuzz(func(t *testing.T, input []byte) {
		// The second gets past the checksum, which few inputs would by chance.
		for _, config := range [][]byte{input, encode(input)} {
			generation, err := decodeGeneration(bytes.NewReader(config))
			if err == nil && generation != 0 && !bytes.Contains(config, pack(1<<28|2, uint32(generation))) {
				t.Errorf("generation %d is not in the config", generation)
			}
		}
	})
}
