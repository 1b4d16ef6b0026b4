package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	yamlv3 "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// document is one YAML document or JSON value of a file.
type document struct {
	file *File
	// text is the part of the file's text from offset on, which is in the given line.
	text         []byte
	offset, line int
	isJSON       bool

	value any
	// err says what is wrong at errLine.
	err     error
	errLine int

	// root is parsed on demand: only errors and edits need positions.
	root  *yamlv3.Node
	edits map[*yamlv3.Node]*edit
	// objects counts those that it has, and dropped those that are to be left out.
	objects, dropped int
}

// A BOM is in the middle of a stream where files were joined with cat.
var separator = regexp.MustCompile(`(?m)^\x{FEFF}?(?:%YAML .*\n)?(?:---|\.\.\.)(?:[ \t]+|\r?$)(?:\n\x{FEFF})?`)

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// split finds a file's documents, and decodes each as kubectl would.
func split(file *File) []*document {
	var docs []*document
	line := 1
	for start := 0; start < len(file.text); {
		end, next := len(file.text), len(file.text)
		if span := separator.FindIndex(file.text[start:]); span != nil {
			end, next = start+span[0], start+span[1]
		}
		part := &document{file: file, text: file.text[start:end], offset: start, line: line}
		docs = append(docs, part.decode()...)
		line += countLines(file.text[start:next])
		start = next
	}
	return docs
}

func (d *document) decode() []*document {
	var asJSON []*document
	if content := bytes.TrimSpace(d.text); bytes.HasPrefix(content, []byte("{")) || bytes.HasPrefix(content, []byte("[")) {
		// Several values may follow each other, of which YAML would read only the first.
		asJSON = d.decodeJSON()
		if len(asJSON) > 1 || asJSON[0].err == nil {
			return asJSON
		}
	}
	d.decodeYAML()
	if d.err != nil && asJSON != nil && !bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("{{")) {
		return asJSON
	}
	return []*document{d}
}

func (d *document) decodeYAML() {
	converted, err := yaml.YAMLToJSONStrict(d.text)
	if err != nil {
		// Strict also refuses a key that overrides a merged one, which is what merging is for.
		if converted, err = yaml.YAMLToJSON(d.text); err == nil && d.refuseRepeatedKey() {
			return
		}
	}
	if err == nil {
		err = utiljson.Unmarshal(converted, &d.value)
	}
	if err != nil {
		d.refuseYAML(err)
	}
}

// refuseRepeatedKey stops the last of two objects with no --- between them from hiding the first.
func (d *document) refuseRepeatedKey() bool {
	root, err := d.tree()
	if err != nil {
		d.refuseYAML(err)
	} else if key := repeatedKey(root); key != nil {
		d.errLine, d.err = d.line+key.Line-1, fmt.Errorf("the key %q is given twice; two objects need a line with --- between them", key.Value)
	}
	return d.err != nil
}

func repeatedKey(node *yamlv3.Node) *yamlv3.Node {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yamlv3.MappingNode && i%2 == 0 && child.Tag != mergeTag {
			if seen[child.Value] {
				return child
			}
			seen[child.Value] = true
		}
		if key := repeatedKey(child); key != nil {
			return key
		}
	}
	return nil
}

func (d *document) decodeJSON() []*document {
	var docs []*document
	decoder := json.NewDecoder(bytes.NewReader(d.text))
	line, counted := d.line, 0
	advance := func(offset int) {
		offset = max(min(offset, len(d.text)), counted)
		line, counted = line+countLines(d.text[counted:offset]), offset
	}
	for {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return docs
		} else if err != nil {
			// The decoder's offset leaves out the space between values, which Unmarshal's does not.
			start := int(decoder.InputOffset())
			if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(d.text[start:], &raw)); ok {
				advance(start + int(syntax.Offset) - 1)
			}
			return append(docs, &document{file: d.file, errLine: line, err: fmt.Errorf("invalid JSON: %w", err)})
		}
		advance(int(decoder.InputOffset()) - len(raw))
		doc := &document{file: d.file, text: raw, offset: d.offset + counted, line: line, errLine: line, isJSON: true}
		doc.err = utiljson.Unmarshal(raw, &doc.value)
		docs = append(docs, doc)
	}
}

// firstLine is the line at which the document's content starts.
func (d *document) firstLine() int {
	line := d.line
	for text := range bytes.Lines(d.text) {
		text = bytes.TrimSpace(text)
		if len(text) > 0 && text[0] != '#' {
			break
		}
		line++
	}
	return line
}

func (d *document) place(line int) string { return fmt.Sprintf("%s:%d", d.file.Name, line) }
