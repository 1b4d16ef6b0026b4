package config

import (
	"encoding/binary"
	"maps"
	"slices"
)

// The types of section in the binary config.
var sectionTypes = map[Kind]uint32{Data: 1, API: 2, Management: 3, tcp: 4, system: 6}

const sharedMemoryType = 5

// entries are the values of one section by key: each a uint32, a uint64 or a string.
type entries map[uint32]any

// Binary returns the config in version 2 of the binary format.
func (c *Config) Binary() []byte {
	var body []byte
	for _, kind := range []Kind{Data, API, Management, tcp} {
		body = entriesOf(c.defaults[kind], nil).appendTo(body, sectionTypes[kind])
	}
	body = entries{}.appendTo(body, sharedMemoryType)
	body = entriesOf(c.defaults[system], nil).appendTo(body, sectionTypes[system])
	for _, node := range c.Nodes {
		// A node's section has only what differs, so a reader that ignores the defaults finds nothing.
		own := entriesOf(node, c.defaults[node.Kind].Values)
		own[5] = node.Values["HostName"]
		body = own.appendTo(body, sectionTypes[node.Kind])
	}
	connections := c.connections()
	for _, connection := range connections {
		body = connection.appendTo(body, sectionTypes[tcp])
	}

	const framing = 2 + 7 + 1 // words of magic, header and checksum
	out := appendWords([]byte("NDBCONF2"), framing+len(body)/4, 2, 5, len(c.Of(Data)), len(c.Of(API)), len(c.Of(Management)), len(connections))
	out = append(out, body...)
	var checksum uint32
	for word := range slices.Chunk(out, 4) {
		checksum ^= binary.BigEndian.Uint32(word)
	}
	return appendWords(out, checksum)
}

// connections joins each data node to every other node.
func (c *Config) connections() []entries {
	var all []entries
	for i, first := range c.Nodes {
		for _, second := range c.Nodes[i+1:] {
			if first.Kind != Data && second.Kind != Data {
				continue
			}
			server := first
			if first.Kind == API || second.Kind == Management {
				server = second
			}
			all = append(all, entries{
				400: uint32(first.ID()), 401: uint32(second.ID()), 406: uint32(server.Number("ServerPort") + server.Number("PortNumber")),
				407: first.Values["HostName"], 408: second.Values["HostName"], 409: uint32(55), 410: uint32(server.ID()),
			})
		}
	}
	return all
}

func entriesOf(section Section, defaults map[string]string) entries {
	all := entries{}
	for _, p := range parameters[section.Kind] {
		switch value := section.Values[p.name]; {
		case p.key == 0 || value == defaults[p.name]:
		case p.typ == text:
			all[p.key] = value
		case p.typ == wide:
			all[p.key] = uint64(section.Number(p.name))
		default:
			all[p.key] = uint32(section.Number(p.name))
		}
	}
	return all
}

func (e entries) appendTo(out []byte, sectionType uint32) []byte {
	var body []byte
	for _, key := range slices.Sorted(maps.Keys(e)) {
		switch value := e[key].(type) {
		case uint32:
			body = appendWords(body, 1<<28|key, value)
		case uint64:
			body = appendWords(body, 4<<28|key, uint32(value>>32), uint32(value))
		case string:
			body = append(appendWords(body, 2<<28|key, uint32(len(value)+1)), value...)
			body = append(body, make([]byte, 4-len(value)%4)...)
		}
	}
	return append(appendWords(out, uint32(3+len(body)/4), uint32(len(e)), sectionType), body...)
}

func appendWords[T int | uint32](out []byte, words ...T) []byte {
	for _, word := range words {
		out = binary.BigEndian.AppendUint32(out, uint32(word))
	}
	return out
}
