package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// LoadTests reads a config without its secrets, and the cases of all its test files.
func LoadTests(path string) (*Config, []*Case, error) {
	files, err := caseFiles(path)
	if err != nil {
		return nil, nil, err
	}
	cfg, err := LoadWithoutSecrets(path)
	if err != nil {
		return nil, nil, err
	}
	var all []*Case
	var problems Problems
	for _, file := range files {
		cases, err := LoadCases(file, cfg)
		faults, faulty := errors.AsType[Problems](err)
		if err != nil && !faulty {
			return nil, nil, err
		}
		all = append(all, cases...)
		problems = append(problems, faults...)
	}
	if len(problems) > 0 {
		return nil, nil, problems
	}
	return cfg, all, nil
}

// LoadCases reads a file of cases for a config. If it has faults, the error is Problems.
func LoadCases(path string, cfg *Config) ([]*Case, error) {
	var file CaseFile
	d := newDecoder(noEnv)
	parsed, err := d.decodeFile(path, reflect.ValueOf(&file).Elem(), "a test file")
	if err != nil {
		return nil, err
	}
	c := &Checker{Config: cfg, decoder: d}
	if parsed && len(file.Cases) == 0 && len(d.problems) == 0 {
		c.Fail(Source{file: path}, "the file has no `cases`.")
	}
	for _, one := range file.Cases {
		c.testCase(one)
	}
	if len(d.problems) > 0 {
		return nil, d.problems.sorted()
	}
	return file.Cases, nil
}

func (c *Checker) testCase(one *Case) {
	if one.Name == "" || one.Agent == "" {
		c.Fail(one.Source, "a case needs a `name` and an `agent`.")
		return
	}
	if !one.Has("expect") {
		one.Expect.Source = one.Source
	}
	Lookup(c, one.At("agent"), label("case", one.Name), "agent", one.Agent, c.Agents)
	if one.Event.Has("caller") {
		Lookup(c, one.Event.At("caller"), label("case", one.Name), "caller", one.Event.Caller, c.Callers)
	}
	if one.Event.Has("body") && one.Event.Has("file") {
		c.Fail(one.Event.At("file"), "the event has both `body` and `file`. Keep one.")
	}
	for name, mocks := range one.Mocks {
		if len(mocks) == 0 {
			c.Fail(one.At("mocks").At(name), "the mock %q is empty. For a plain success, leave it out.", name)
		}
		for _, mock := range mocks {
			if _, isList := mock.Rows.Value().([]any); mock.Rows != nil && !isList {
				c.Fail(mock.At("rows"), "rows must be a list, with a - before each row.")
			}
		}
	}
}

// caseFiles lists a config's tests: the files *.test.yaml in its folder, but for those named after
// another config there.
func caseFiles(path string) (files []string, err error) {
	if _, isTest := testedFile(path); isTest {
		return nil, fmt.Errorf("%s holds cases; name the config that they test, or its folder", path)
	}
	if _, err := yamlFiles(path); err != nil {
		return nil, err
	}
	folder := path
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		folder = filepath.Dir(path)
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		file := filepath.Join(folder, entry.Name())
		tested, isTest := testedFile(file)
		another := slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == filepath.Base(tested) }) && tested != filepath.Clean(path)
		if isTest && !strings.HasPrefix(entry.Name(), ".") && (folder == path || !another) {
			files = append(files, file)
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no tests; write cases in %s", path, filepath.Join(folder, "undercover.test.yaml"))
	}
	return files, err
}

// testedFile returns NAME.yaml for NAME.test.yaml, and reports whether the path is such a file.
func testedFile(path string) (string, bool) {
	extension := filepath.Ext(path)
	name, isTest := strings.CutSuffix(strings.TrimSuffix(path, extension), ".test")
	return name + extension, isTest && isYAML(path)
}
