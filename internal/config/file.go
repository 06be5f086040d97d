package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileBytes = 16 << 20
	// maxNodes bounds a file once its aliases are written out.
	maxNodes = 2_000_000
	maxDepth = 100
)

// decodeFile decodes each of a file's documents into target, and reports whether it was YAML.
func (d *decoder) decodeFile(file string, target reflect.Value, what string) (bool, error) {
	data, err := readLimited(file)
	if err != nil {
		return false, err
	}
	d.file = file
	documents := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err != nil {
			d.problems = append(d.problems, syntaxProblem(file, data, err))
			return false, nil
		}
		budget := maxNodes
		if !fits(&document, maxDepth, &budget) {
			d.fail(&document, "the file is nested more than %d levels deep, or its aliases make more than %d values.", maxDepth, maxNodes)
			return false, nil
		}
		if d.pasted(&document) {
			return false, nil
		}
		d.decode(document.Content[0], target, what)
	}
}

// open opens each file that a config is, or names. The fuzz test confines it to one folder.
var open = os.Open

func readLimited(path string) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it is only read
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	return data, err
}

// fits reports whether a node, with its aliases written out, is within a depth and a budget of nodes.
func fits(node *yaml.Node, depth int, budget *int) bool {
	*budget--
	if depth == 0 || *budget < 0 {
		return false
	}
	for _, child := range resolved(node).Content {
		if !fits(child, depth-1, budget) {
			return false
		}
	}
	return true
}
