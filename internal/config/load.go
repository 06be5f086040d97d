package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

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
		(&Checker{Config: cfg, decoder: d}).check()
	}
	if len(d.problems) > 0 {
		return nil, cfg.Secrets.hideIn(d.problems).sorted()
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
