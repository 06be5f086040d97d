package schema

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/undercover/undercover/internal/config"
)

const root = "../../.."

func TestGeneratedFilesAreFresh(t *testing.T) {
	for name, want := range Files() {
		got, err := os.ReadFile(filepath.Join(root, "docs", name))
		require.NoError(t, err)
		assert.True(t, bytes.Equal(want, got), "docs/%s is stale; run: go generate ./internal/config/schema", name)
	}
}

func TestEveryKeyIsDescribed(t *testing.T) {
	for _, each := range slices.Concat(structs(configType), structs(casesType)) {
		require.NotEmpty(t, config.Fields(each), "%s has a form of its own, which shapeOf must know", each)
		for _, f := range config.Fields(each) {
			assert.NotEmpty(t, f.Tag.Get("doc"), "%s.%s", each, f.Name)
		}
	}
}

// validator returns a function that checks YAML against a schema.
func validator(t *testing.T, schema []byte) func(text string) error {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", doc))
	compiled, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	return func(text string) error {
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			return err
		}
		asEditorsRead(&document)
		var v any
		if err := document.Decode(&v); err != nil {
			return err
		}
		return compiled.Validate(v)
	}
}

// asEditorsRead makes text of dates and of keys, as JSON has no other form for them.
func asEditorsRead(n *yaml.Node) {
	for i, child := range n.Content {
		if child.Tag == "!!timestamp" || n.Kind == yaml.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
			child.Tag = "!!str"
		}
		asEditorsRead(child)
	}
}

func TestSchemaRefusesWhatTheLoaderRefuses(t *testing.T) {
	validate := validator(t, Config())
	for _, text := range []string{
		"agentz: {}",
		"agents: {a: {steps: [{lgo: hello}]}}",
		"agents: {a: {steps: [{log: hello, on_error: ignore}]}}",
		"agents: {a: {output: 1, inputs: {n: number}}}",
		"agents: {a: {output: 1, enabled: maybe}}",
		"agents: {a: {output: 1}}\nqueues: {q: {concurrency: many}}",
		"agents: {a: {steps: {log: hello}}}",
	} {
		assert.Error(t, validate(text), text)
		_, err := loadText(t, t.TempDir(), text)
		assert.Error(t, err, text)
	}
}

func loadText(t *testing.T, dir, text string) (*config.Config, error) {
	t.Helper()
	path := filepath.Join(dir, "undercover.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return config.LoadWithoutSecrets(path)
}

func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := filepath.Glob(filepath.Join(root, pattern))
		require.NoError(t, err)
		paths = append(paths, found...)
	}
	require.NotEmpty(t, paths)
	return paths
}

func TestShippedConfigsPassCheckAndTheSchema(t *testing.T) {
	validateConfig := validator(t, Config())
	validateCases := validator(t, Cases())
	for _, path := range glob(t, "examples/*/undercover.yaml", "docker/config/*.yaml", "cmd/undercover/init.yaml", "examples/*/*.test.yaml") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		if strings.HasSuffix(path, ".test.yaml") {
			assert.NoError(t, validateCases(string(text)), path)
			continue
		}
		_, err = config.LoadWithoutSecrets(path)
		assert.NoError(t, err)
		assert.NoError(t, validateConfig(string(text)), path)
	}
}

var (
	fenced     = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```")
	topSection = regexp.MustCompile(`(?m)^(app|callers|queues|connectors|services|integrations|agents|cases):`)
	scriptStep = regexp.MustCompile(`\bscript: *([\w./-]+)`)
)

// A block with `agents` is a whole config. One with only other sections is checked beside an agent,
// and one with `cases` against the config before it on the page.
func TestConfigsInTheDocsPassCheckAndTheSchema(t *testing.T) {
	validateConfig := validator(t, Config())
	validateCases := validator(t, Cases())
	checked := 0
	for _, page := range glob(t, "*.md", "docs/*.md") {
		data, err := os.ReadFile(page)
		require.NoError(t, err)
		text, dir := string(data), t.TempDir()
		cfg := &config.Config{}
		for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
			language, block := text[at[2]:at[3]], text[at[4]:at[5]]
			sections := topSection.FindAllString(block, -1)
			place := fmt.Sprintf("%s:%d", page, strings.Count(text[:at[0]], "\n")+1)
			if language != "yaml" || sections == nil {
				continue
			}
			checked++
			if slices.Contains(sections, "cases:") {
				require.NoError(t, os.WriteFile(filepath.Join(dir, "undercover.test.yaml"), []byte(block), 0o600))
				_, err := config.LoadCases(filepath.Join(dir, "undercover.test.yaml"), cfg)
				assert.NoError(t, err, place)
				assert.NoError(t, validateCases(block), place)
				continue
			}
			if !slices.Contains(sections, "agents:") {
				block += "agents: {beside: {public: true, output: 1}}\n"
			}
			writeScripts(t, dir, block)
			if loaded, err := loadText(t, dir, block); assert.NoError(t, err, place) {
				cfg = loaded
			}
			assert.NoError(t, validateConfig(block), place)
		}
	}
	require.NotZero(t, checked)
}

// writeScripts stands in for the scripts that a config in the docs names.
func writeScripts(t *testing.T, dir, block string) {
	t.Helper()
	for _, match := range scriptStep.FindAllStringSubmatch(block, -1) {
		path := filepath.Join(dir, match[1])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte("function main() {}"), 0o600))
	}
}
