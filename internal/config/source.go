package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Source is where in the YAML something was written.
type Source struct {
	file string
	node *yaml.Node
}

func (s *Source) source() *Source { return s }

// At is where a key's value stands, or s itself if the key isn't there.
func (s Source) At(key string) Source {
	for _, pair := range pairs(s.node) {
		if pair.key.Value == key {
			return Source{s.file, pair.value}
		}
	}
	return s
}

// Has reports whether the key was written.
func (s Source) Has(key string) bool { return s.At(key).node != s.node }

// Resolve reads a path as relative to the file that it was written in.
func (s Source) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.file), path)
}

// Absolute is Resolve, from any working folder.
func (s Source) Absolute(path string) string {
	full, _ := filepath.Abs(s.Resolve(path)) // without a working folder, the path stays as it is
	return cmp.Or(full, s.Resolve(path))
}

// IsScalar reports whether a single value was written, and not a list or a set of keys.
func (s Source) IsScalar() bool { return s.node.Kind == yaml.ScalarNode }

// mentioning narrows s to the first text in it that holds word.
func (s Source) mentioning(word string) Source {
	if s.node != nil {
		for _, child := range s.node.Content {
			if found := (Source{s.file, child}).mentioning(word); strings.Contains(found.node.Value, word) {
				return found
			}
		}
	}
	return s
}

type pair struct{ key, value *yaml.Node }

// pairs lists a mapping's entries, with aliases followed and those of `<<` merged in.
func pairs(node *yaml.Node) []pair {
	node = resolved(node)
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	var own, merged []pair
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := resolved(node.Content[i]), resolved(node.Content[i+1])
		switch {
		case key.Tag != "!!merge":
			own = append(own, pair{key, value})
		case value.Kind == yaml.SequenceNode:
			for _, item := range value.Content {
				merged = append(merged, pairs(item)...)
			}
		default:
			merged = append(merged, pairs(value)...)
		}
	}
	for _, inherited := range merged {
		if !slices.ContainsFunc(own, func(p pair) bool { return p.key.Value == inherited.key.Value }) {
			own = append(own, inherited)
		}
	}
	return own
}

func resolved(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
