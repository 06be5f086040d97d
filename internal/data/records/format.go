package records

import (
	"path/filepath"
	"strings"
)

// Format is the layout of a file or of a request's body.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSONList  Format = "json"
	JSONLines Format = "jsonl"
	XML       Format = "xml"
	// TRIRIGA is {"data": [{"label": "value"}], "header": ["label"]}.
	TRIRIGA Format = "tririga"
)

var formatByExtension = map[string]Format{
	".csv": CSV, ".txt": CSV, ".tsv": TSV, ".tab": TSV, ".json": JSONList, ".jsonl": JSONLines, ".ndjson": JSONLines, ".xml": XML,
}

// FormatOf returns the format that a file's name stands for, or "".
func FormatOf(name string) Format { return formatByExtension[strings.ToLower(filepath.Ext(name))] }
