package stream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/stream/internal/table"
)

const (
	valuesField = "values"
	maxNesting  = 16
)

func appendJSONSample(out []byte, s *Sample) []byte {
	out = s.Time.UTC().AppendFormat(append(out, `{"time":"`...), time.RFC3339Nano)
	out = append(out, `","tags":{`...)
	for key, value := range s.Tags.All() {
		out = appendJSONString(appendJSONKey(out, key), value)
	}
	out = append(out, `},"values":{`...)
	for i, value := range s.Values {
		out = appendJSONKey(out, s.Header.metrics[i])
		switch size := math.Abs(value); {
		case math.IsNaN(value), math.IsInf(value, 0): // JSON has no such numbers. Prometheus' API quotes them too.
			out = append(strconv.AppendFloat(append(out, '"'), value, 'g', -1, 64), '"')
		case size != 0 && (size < 1e-6 || size >= 1e21):
			out = strconv.AppendFloat(out, value, 'e', -1, 64)
		default:
			out = strconv.AppendFloat(out, value, 'f', -1, 64)
		}
	}
	return append(out, "}}\n"...)
}

func appendJSONKey(out []byte, key string) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	return append(appendJSONString(out, key), ':')
}

func appendJSONString(out []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		quoted, _ := json.Marshal(text) // A string always can be.
		return append(out, quoted...)
	}
	return append(append(append(out, '"'), text...), '"')
}

// jsonDecoder reads one sample from each object, whether they stand on a line each, on many, or in an array.
type jsonDecoder struct {
	in   *window
	line int // of the next unread byte, from 0
	record

	tokens *json.Decoder
	time   time.Time
}

func (d *jsonDecoder) decode(s *Sample) error {
	if err := d.skipToObject(); err != nil {
		return err
	}
	here := ParseError{Line: d.line + 1, Offset: d.in.offset}
	object, err := d.nextObject()
	if err == nil {
		err = d.parse(object, s)
	}
	if err != nil {
		return &ParseError{Line: here.Line, Offset: here.Offset, Err: err}
	}
	d.line += bytes.Count(object, []byte("\n"))
	d.in.discard(len(object))
	return nil
}

func (d *jsonDecoder) skipToObject() error {
	for {
		if err := d.in.need(1); err != nil {
			return err
		}
		switch next := d.in.unread[0]; {
		case next == '\n':
			d.line++
			d.in.discard(1)
		case strings.IndexByte(" \t\r,[]", next) >= 0:
			d.in.discard(1)
		case next == byteOrderMark[0] && d.in.need(3) == nil && bytes.HasPrefix(d.in.unread, []byte(byteOrderMark)):
			d.in.discard(len(byteOrderMark))
		default:
			return nil
		}
	}
}

// nextObject finds where the object ends, so that its size is bounded before it is parsed.
func (d *jsonDecoder) nextObject() ([]byte, error) {
	if d.in.unread[0] != '{' {
		text, _, _ := bytes.Cut(d.in.unread, []byte("\n"))
		return nil, fmt.Errorf("%s is not a JSON object", table.Excerpt(string(text)))
	}
	depth, quoted := 0, false
	for i := 0; i < MaxLineSize; i++ {
		if err := d.in.need(i + 1); err != nil {
			return nil, cutShort("an object", err)
		}
		switch next := d.in.unread[i]; {
		case quoted && next == '\n':
			return nil, errors.New("a string has no closing quote")
		case quoted && next == '\\':
			i++
		case next == '"':
			quoted = !quoted
		case quoted:
		case next == '{', next == '[':
			if depth++; depth > maxNesting {
				return nil, fmt.Errorf("an object is not closed, or is nested more than %d deep", maxNesting)
			}
		case next == '}', next == ']':
			if depth--; depth == 0 {
				return d.in.unread[:i+1], nil
			}
		}
	}
	return nil, fmt.Errorf("the object is longer than %d bytes", MaxLineSize)
}

// A part is where in an object a value stands.
type part int

const (
	// anywhere, a number is a metric and a string is a tag.
	anywhere part = iota
	inTags
	inValues
)

// The names are Bitflow's own, and those that Telegraf and Prometheus use.
var parts = map[string]part{tagsField: inTags, "labels": inTags, valuesField: inValues, "fields": inValues}

// Python writes NaN and Infinity without quotes, although JSON has no such words.
var stringOrLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

func quoteLiteral(match []byte) []byte {
	if match[0] == '"' {
		return match
	}
	number, _ := strconv.ParseFloat(string(match), 64)
	return fmt.Appendf(nil, `"%v"`, number)
}

func (d *jsonDecoder) parse(object []byte, s *Sample) error {
	d.reset()
	if bytes.Contains(object, []byte("NaN")) || bytes.Contains(object, []byte("Infinity")) {
		object = stringOrLiteral.ReplaceAllFunc(object, quoteLiteral)
	}
	d.tokens, d.time = json.NewDecoder(bytes.NewReader(object)), time.Time{}
	d.tokens.UseNumber()
	_, _ = d.tokens.Token() // the opening brace
	hasValues := false
	err := d.members('{', func(key string, value json.Token) error {
		switch in := parts[key]; {
		case d.time.IsZero() && d.isTime(key):
			return d.setTime(key, value)
		case in != anywhere && value == json.Delim('{'):
			hasValues = hasValues || in == inValues
			return d.members('{', func(key string, value json.Token) error { return d.add(in, key, value) })
		}
		return d.add(anywhere, key, value)
	})
	if err != nil {
		return err
	} else if len(d.values) == 0 && !hasValues {
		return errors.New("the object has no number")
	}
	return d.finish(s, d.time)
}

// members calls visit for each member of an object or an array that has been opened, and closes it.
func (d *jsonDecoder) members(opened json.Delim, visit func(key string, value json.Token) error) error {
	for i := 0; d.tokens.More(); i++ {
		token, err := d.tokens.Token()
		key, _ := token.(string)
		if opened == '[' {
			key = strconv.Itoa(i)
		} else if err == nil {
			token, err = d.tokens.Token()
		}
		if err == nil {
			err = visit(key, token)
		}
		if err != nil {
			return err
		}
	}
	_, err := d.tokens.Token()
	return err
}

func (d *jsonDecoder) isTime(key string) bool {
	if named := d.dialect.TimeColumn; named != "" {
		return strings.EqualFold(key, named)
	}
	return slices.Contains([]string{timeField, "timestamp", "@timestamp", "_time", "ts", "datetime"}, strings.ToLower(key))
}

func (d *jsonDecoder) setTime(key string, value json.Token) (err error) {
	text := fmt.Sprint(value)
	if d.time, err = time.Parse(time.RFC3339Nano, text); err != nil {
		d.time, err = table.ParseTime(text, table.DateOrder(d.dialect.DateOrder), cmp.Or(d.dialect.Location, time.UTC))
	}
	if err == nil {
		err = checkTime(d.time)
	}
	if err != nil {
		return fmt.Errorf("key %s: %w", table.Excerpt(key), err)
	}
	return nil
}

// add takes a value. Those in a nested object or array are named by their path, joined with underscores.
func (d *jsonDecoder) add(in part, name string, value json.Token) error {
	if opened, nested := value.(json.Delim); nested {
		if len(name) > MaxTagsSize>>10 { // It would be copied for each member.
			return fmt.Errorf("the key %s is too long for one with members", table.Excerpt(name))
		}
		return d.members(opened, func(key string, value json.Token) error { return d.add(in, name+"_"+key, value) })
	}
	written, isText := value.(string)
	switch isTag := in == inTags || slices.Contains(d.asTags, name); {
	case slices.Contains(d.leftOut, name), isTag && value == nil:
		return nil
	case isTag, isText && in == anywhere && !notFinite(value):
		return d.addTag(name, fmt.Sprint(value))
	case value == nil, isText && table.IsMissing(written):
		return d.addValue(name, math.NaN())
	case value == true:
		return d.addValue(name, 1)
	case value == false:
		return d.addValue(name, 0)
	}
	text := fmt.Sprint(value)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return fmt.Errorf("key %s: %s is not a number; name the key in --tag-columns or --ignore-columns", table.Excerpt(name), table.Excerpt(text))
	}
	return d.addValue(name, number)
}

func notFinite(value json.Token) bool { return value == "NaN" || value == "+Inf" || value == "-Inf" }
