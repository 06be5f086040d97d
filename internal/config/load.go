package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileBytes = 16 << 20
	// maxNodes bounds a file once its aliases are written out.
	maxNodes = 2_000_000
	maxDepth = 100
)

// Env looks up an environment variable, as os.LookupEnv does.
type Env func(name string) (string, bool)

// Load reads a config from a file, or from the YAML files in a folder, and checks it. If it has
// faults, the error is Problems.
func Load(path string) (*Config, error) { return LoadWith(path, os.LookupEnv) }

// LoadWith is Load with another environment.
func LoadWith(path string, env Env) (*Config, error) { return newDecoder(env).load(path) }

// LoadWithoutSecrets is Load for a config that won't be served. It reads no environment, and takes
// on trust each value that needs a variable, or a file that it can't read.
func LoadWithoutSecrets(path string) (*Config, error) {
	d := newDecoder(noEnv)
	d.trusting = true
	return d.load(path)
}

func noEnv(string) (string, bool) { return "", false }

func newDecoder(env Env) *decoder {
	return &decoder{env: env, config: &Config{Secrets: &Secrets{}}, unread: map[*yaml.Node]bool{}}
}

func (d *decoder) load(path string) (*Config, error) {
	files, err := yamlFiles(path)
	if err != nil {
		return nil, err
	}
	cfg, parsed := d.config, true
	cfg.Files = files
	for _, file := range files {
		ok, err := d.decodeFile(file, reflect.ValueOf(cfg).Elem(), "the config")
		if err != nil {
			return nil, err
		}
		parsed = parsed && ok
	}
	// What a file that didn't parse defines is unknown, so references can't be checked.
	if parsed {
		(&checker{Config: cfg, decoder: d}).check()
	}
	if len(d.problems) > 0 {
		return nil, d.problems.sorted()
	}
	return cfg, nil
}

// yamlFiles lists a config's files. In a folder, hidden files and *.test.yaml aren't config.
func yamlFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no config at %s; `undercover init` writes one, and -c names another", path)
	}
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		if _, isTest := testedFile(name); isYAML(name) && !isTest && !entry.IsDir() && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(path, name))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("the folder %s holds no .yaml file", path)
	}
	return files, err
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// decodeFile decodes each of a file's documents into target, and reports whether it was YAML.
func (d *decoder) decodeFile(file string, target reflect.Value, what string) (bool, error) {
	data, err := readLimited(file)
	if err != nil {
		return false, err
	}
	d.file = file
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return true, nil
		} else if err != nil {
			d.problems = append(d.problems, syntaxProblem(file, data, err))
			return false, nil
		}
		if budget := maxNodes; !fits(&document, maxDepth, &budget) {
			d.fail(&document, "the file is nested more than %d levels deep, or its aliases make more than %d values", maxDepth, maxNodes)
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

const quoteHint = "YAML splits or cuts an expression at \": \", at \" #\" and inside [ ] or { }; put the whole value in quotes."

var (
	yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	// exposed matches an expression that YAML would misread, unless it is in quotes.
	exposed = regexp.MustCompile(`^[^'"#]*(\$\{[^}]*(: | #)|[\[{][^'"]*\$\{)`)
)

// syntaxProblem explains YAML that doesn't parse. The parser may name the line before the faulty one.
func syntaxProblem(file string, data []byte, err error) Problem {
	p := Problem{File: file, Line: 1, Column: 1, Message: err.Error()}
	if match := yamlError.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		p.Line, p.Message = max(line, 1), "this isn't valid YAML: "+match[2]+"."
	}
	lines := strings.Split(string(data), "\n")
	for i := p.Line - 1; i < min(p.Line+1, len(lines)); i++ {
		indent := lines[i][:len(lines[i])-len(strings.TrimLeft(lines[i], " \t"))]
		if strings.Contains(indent, "\t") {
			p.Line, p.Message = i+1, p.Message+" Indent with spaces, not tabs."
			break
		}
		if exposed.MatchString(lines[i]) {
			p.Line = i + 1
			p.Column = strings.Index(lines[i], "${") + 1
			p.Message = p.Message + " " + quoteHint
			break
		}
	}
	return p
}
