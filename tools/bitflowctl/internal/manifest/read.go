// Package manifest reads Kubernetes objects from files as people save them, and edits them
// without disturbing the rest of the text.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// MaxBytes bounds all that one Reader reads.
const MaxBytes = 64 << 20

// Object is an object, and where it stands.
type Object struct {
	unstructured.Unstructured
	doc *document
	// path leads from the document to an item of a list.
	path []string
}

// File returns the input that holds the object.
func (o *Object) File() *File { return o.doc.file }

// Drop leaves the object out of its file's text. All those of a list have to go together.
func (o *Object) Drop() { o.doc.dropped++ }

// Problem is a file or a document that could not be read.
type Problem struct {
	Place, Message string
}

// Reader collects the objects of several inputs. A problem in one document spoils no other.
type Reader struct {
	Stdin io.Reader
	// Kindless, if set, picks the maps that are taken as objects although they have no kind.
	Kindless func(map[string]any) bool
	Objects  []Object
	Problems []Problem

	read int64
}

// Read reads a file, the manifests in and below a folder, or for "-" standard input.
func (r *Reader) Read(path string) {
	if path == "-" {
		r.readStream("standard input", r.Stdin, true)
		return
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		r.readFile(path, true)
		return
	}
	found := false
	// The separator makes the walk enter a folder that is named through a link.
	err := filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		switch hidden := filepath.Clean(file) != filepath.Clean(path) && strings.HasPrefix(filepath.Base(file), "."); {
		case err != nil:
			r.fail(file, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file))):
			found = true
			r.readFile(file, false)
		}
		return nil
	})
	if err != nil {
		r.fail(path, err)
	} else if !found {
		r.fail(path, errors.New("the folder has no .yaml, .yml or .json file"))
	}
}

func (r *Reader) readFile(path string, named bool) {
	file, err := os.Open(path)
	if err != nil {
		r.fail(path, errors.Unwrap(err))
		return
	}
	defer file.Close()
	r.readStream(path, file, named)
}

// readStream reads one input. One that was not named, but found in a folder, may be other data.
func (r *Reader) readStream(name string, input io.Reader, named bool) {
	data, err := io.ReadAll(io.LimitReader(input, MaxBytes-r.read+1))
	if err == nil && r.read+int64(len(data)) > MaxBytes {
		err = fmt.Errorf("the input is larger than the limit of %d MiB", MaxBytes>>20)
	}
	if err != nil {
		r.fail(name, err)
		return
	}
	r.read += int64(len(data))
	file := &File{Name: name, Stored: data}
	if line, err := file.decodeText(); err != nil {
		r.fail(fmt.Sprintf("%s:%d", name, line), err)
		return
	}
	// A failed export or pipe leaves this, and it must not pass for a cluster with nothing in it.
	if named && len(bytes.TrimSpace(file.text)) == 0 {
		r.fail(name, errors.New("it is empty"))
		return
	}
	file.documents = split(file)
	for _, doc := range file.documents {
		if doc.err != nil {
			r.fail(doc.place(doc.errLine), doc.err)
		} else {
			r.add(Object{doc: doc}, doc.value, named)
		}
	}
}

// add takes the objects from the value that stands at an object's place.
func (r *Reader) add(object Object, value any, named bool) {
	switch value := value.(type) {
	case nil:
	case []any:
		for i, item := range value {
			r.add(object.below(strconv.Itoa(i)), item, named)
		}
	case map[string]any:
		object.Object = value
		items, hasItems := value["items"].([]any)
		switch kind, isList := strings.CutSuffix(object.GetKind(), "List"); {
		case hasItems && isList:
			r.add(object.below("items"), withKind(items, object.GetAPIVersion(), kind), named)
		case hasItems && object.GetName() == "":
			r.add(object.below("items"), items, named)
		case object.GetKind() != "", r.Kindless != nil && r.Kindless(value):
			object.doc.objects++
			r.Objects = append(r.Objects, object)
		case named || object.GetAPIVersion() != "":
			r.fail(object.Place(""), fmt.Errorf("the object %q has no kind", object.GetName()))
		}
	default:
		if named {
			r.fail(object.Place(""), errors.New("this is not a Kubernetes object"))
		}
	}
}

func (o *Object) below(name string) Object {
	return Object{doc: o.doc, path: append(slices.Clip(o.path), name)}
}

// withKind names the kind in the items of a typed list, where the API server leaves it out.
func withKind(items []any, apiVersion, kind string) []any {
	for _, item := range items {
		if object, ok := item.(map[string]any); ok && kind != "" && object["kind"] == nil {
			object["apiVersion"], object["kind"] = apiVersion, kind
		}
	}
	return items
}

func (r *Reader) fail(place string, err error) {
	r.Problems = append(r.Problems, Problem{place, err.Error()})
}
