package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// File is one input.
type File struct {
	// Name is the path, or "standard input".
	Name string
	// Stored is the bytes as they were read.
	Stored []byte

	// text is Stored as UTF-8, without its BOM.
	text      []byte
	encoding  encoding.Encoding
	documents []*document
}

var byteOrderMarks = map[string]encoding.Encoding{
	"\xEF\xBB\xBF": unicode.UTF8BOM,
	"\xFF\xFE":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xFE\xFF":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// decodeText fills in the text. If it cannot, it returns the line that is at fault.
func (f *File) decodeText() (line int, err error) {
	f.encoding = encoding.Nop
	for mark, marked := range byteOrderMarks {
		if bytes.HasPrefix(f.Stored, []byte(mark)) {
			f.encoding = marked
		}
	}
	if f.text, err = f.encoding.NewDecoder().Bytes(f.Stored); err != nil {
		return 1, err
	}
	// A decoder puts U+FFFD for what it cannot read, and a rewritten file would keep that.
	if again, err := f.Encode(f.text); err != nil || !bytes.Equal(again, f.Stored) {
		damaged := max(bytes.IndexRune(f.text, utf8.RuneError), 0)
		return 1 + countLines(f.text[:damaged]), errors.New("this is not in the encoding that the file's byte-order mark names; save the file as UTF-8")
	}
	for text := range bytes.Lines(f.text) {
		line++
		switch {
		case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
			return line, errors.New("this is not UTF-8 text; save the file as UTF-8")
		case bytes.IndexByte(bytes.TrimRight(text, "\r\n"), '\r') >= 0:
			return line, errors.New("a line ends with CR alone; save the file with LF or CRLF line ends")
		}
	}
	return 0, nil
}

// Encode returns a text in the file's encoding.
func (f *File) Encode(text []byte) ([]byte, error) { return f.encoding.NewEncoder().Bytes(text) }

// Text returns the file as UTF-8, with the edits that were made to its nodes and no other change.
// With separate set, JSON values in a row get a --- between them, as they need in a YAML stream.
func (f *File) Text(separate bool) ([]byte, error) {
	var text []byte
	copied := 0
	for i, doc := range f.documents {
		edited, err := doc.edited()
		if doc.dropped > 0 && doc.dropped < doc.objects {
			err = errors.New("this list has objects that are converted, and others: give them apart")
		} else if doc.dropped > 0 {
			edited = []byte("\n")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", doc.place(doc.firstLine()), err)
		}
		between := f.text[copied:doc.offset]
		text = append(text, between...)
		if separate && i > 0 && len(bytes.TrimSpace(between)) == 0 {
			text = append(text, "\n---\n"...)
		}
		text, copied = append(text, edited...), doc.offset+len(doc.text)
	}
	return append(text, f.text[copied:]...), nil
}
