// Package show prints results: as a table for people, or as JSON or YAML for programs.
package show

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// The formats for programs.
const (
	JSON = "json"
	YAML = "yaml"
)

// Format is the flag -o.
type Format struct {
	Name    string
	choices []string
}

// AddFormat adds the flag, with the formats for people, of which the first is the default.
func AddFormat(command *cobra.Command, own ...string) *Format {
	f := &Format{own[0], append(own, JSON, YAML)}
	command.Flags().VarP(f, "output", "o", strings.Join(f.choices, ", "))
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(f.choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return f
}

func (f *Format) String() string { return f.Name }

// Type names the flag's value in the help.
func (*Format) Type() string { return "format" }

// Set takes the flag's value.
func (f *Format) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("want one of %s", strings.Join(f.choices, ", "))
	}
	f.Name = name
	return nil
}

// Print writes the result as JSON or YAML, or else has forPeople write it.
func (f *Format) Print(out io.Writer, result any, forPeople func(*Page)) error {
	var text bytes.Buffer
	if f.Name != JSON && f.Name != YAML {
		page := &Page{colour: colourful(out)}
		forPeople(page)
		_, err := io.WriteString(out, page.text.String())
		return err
	}
	compact, err := Marshal(result)
	if err == nil && f.Name == JSON {
		err = json.Indent(&text, compact, "", "  ")
	} else if err == nil {
		compact, err = yaml.JSONToYAML(compact)
		text.Write(compact)
	}
	if err == nil {
		_, err = text.WriteTo(out)
	}
	return err
}

// Marshal returns one line of JSON. A message is written as the REST API does.
func Marshal(result any) ([]byte, error) {
	if message, ok := result.(proto.Message); ok {
		text, err := protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(message)
		if err != nil {
			return nil, err
		}
		result = json.RawMessage(text)
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(result)
	return line.Bytes(), err
}

func colourful(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Tone is a colour, by its ANSI code.
type Tone string

// The tones.
const (
	Good    Tone = "32"
	Waiting Tone = "33"
	Bad     Tone = "31"
	Faint   Tone = "2"
	Strong  Tone = "1"
)

// ToneOf returns the colour for a health.
func ToneOf(health pb.Health) Tone {
	return map[pb.Health]Tone{
		pb.Health_HEALTH_OK: Good, pb.Health_HEALTH_IDLE: Faint, pb.Health_HEALTH_WAITING: Waiting, pb.Health_HEALTH_FAILING: Bad,
	}[health]
}

// Toned is text with a colour.
type Toned struct {
	Tone Tone
	Text string
}

// Of gives a text the tone.
func (t Tone) Of(text string) Toned { return Toned{t, text} }

// Page is text for people. Its parts are Toned, or anything that fmt prints.
type Page struct {
	text   strings.Builder
	colour bool
}

// Line writes the parts, with nothing between them.
func (p *Page) Line(parts ...any) {
	var line strings.Builder
	for _, part := range parts {
		text, _ := p.render(part)
		line.WriteString(text)
	}
	p.text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
}

// Table writes aligned rows. text/tabwriter would count the colours' codes as text.
func (p *Page) Table(rows [][]any) {
	widths := map[int]int{}
	for _, row := range rows {
		for column, cell := range row {
			_, width := p.render(cell)
			widths[column] = max(widths[column], width)
		}
	}
	for _, row := range rows {
		var parts []any
		for column, cell := range row {
			_, width := p.render(cell)
			parts = append(parts, cell, strings.Repeat(" ", widths[column]-width+3))
		}
		p.Line(parts...)
	}
}

func (p *Page) render(part any) (text string, width int) {
	toned, ok := part.(Toned)
	if !ok {
		toned.Text = fmt.Sprint(part)
	}
	text = Inert(toned.Text)
	width = utf8.RuneCountInString(text)
	if p.colour && toned.Tone != "" && text != "" {
		text = "\x1b[" + string(toned.Tone) + "m" + text + "\x1b[0m"
	}
	return text, width
}

// Inert replaces what a terminal would act on. URLs, tags and messages are other people's text.
func Inert(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		} else if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
