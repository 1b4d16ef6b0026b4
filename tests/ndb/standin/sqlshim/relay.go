package sqlshim

import (
	"encoding/binary"
	"io"
	"net"
)

const (
	comQuery = 3
	// A packet of this length is continued by the next.
	longestPacket = 1<<24 - 1
)

func relay(listener net.Listener, socket string, rewrite func(string) string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			server, err := net.Dial("unix", socket)
			if err != nil {
				return
			}
			go func() {
				defer server.Close()
				_ = forward(server, client, rewrite)
			}()
			_, _ = io.Copy(client, server)
		}()
	}
}

// forward copies a client's packets. Each has three bytes of length, and a sequence number that is 0 for a command.
func forward(server io.Writer, client io.Reader, rewrite func(string) string) error {
	for {
		var header uint32
		if err := binary.Read(client, binary.LittleEndian, &header); err != nil {
			return err
		}
		payload := make([]byte, header&longestPacket)
		if _, err := io.ReadFull(client, payload); err != nil {
			return err
		}
		if header > 0 && header < longestPacket/2 && payload[0] == comQuery {
			payload = append([]byte{comQuery}, rewrite(string(payload[1:]))...)
			header = uint32(len(payload))
		}
		_, err := server.Write(append(binary.LittleEndian.AppendUint32(nil, header), payload...))
		if err != nil {
			return err
		}
	}
}
