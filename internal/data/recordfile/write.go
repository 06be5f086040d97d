package recordfile

import (
	"cmp"
	"encoding/xml"
	"regexp"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// WriteOptions say how to write records. All but the format are optional.
type WriteOptions struct {
	Format records.Format
	// Delimiter, Decimal, BOM and Formulas are for CSV. Formulas lets text stay as it is though a
	// spreadsheet would run it.
	Delimiter, Decimal string
	BOM, Formulas      bool
	// Root is the name of XML's root, and Records that of a record's element or of JSON's list.
	Root, Records string
}

// Encoder writes one document. With the same Columns and Count, another can go on where it stopped.
type Encoder struct {
	WriteOptions
	// Columns is the header. If it is nil, the first record's fields are.
	Columns []string
	Count   int

	// places says where each column is in the records that have fields.
	fields *records.Fields
	places []int
}

var contentTypes = map[records.Format]string{
	records.CSV:       "text/csv; charset=utf-8",
	records.TSV:       "text/tab-separated-values; charset=utf-8",
	records.JSONLines: wire.NDJSONType,
	records.XML:       wire.XMLType,
}

// ContentType returns a format's type for HTTP.
func ContentType(f records.Format) string { return cmp.Or(contentTypes[f], wire.JSONType) }

// Append adds a record to out, after the start of the document if it is the first. After an error,
// which is about this record alone, out is as it was.
func (e *Encoder) Append(out []byte, r *records.Record) ([]byte, error) {
	longer := out
	if e.Columns == nil {
		e.Columns = r.Fields.Names
	}
	if e.Count == 0 {
		longer = e.head(longer)
	} else if e.Format == records.JSONList || e.Format == records.TRIRIGA {
		longer = append(longer, ",\n"...)
	}
	longer, err := e.One(longer, r)
	if err != nil {
		return out, err
	}
	e.Count++
	if e.Format == records.JSONLines || e.Format == records.XML {
		longer = append(longer, '\n')
	}
	return longer, nil
}

// One adds a record with nothing around it.
func (e *Encoder) One(out []byte, r *records.Record) ([]byte, error) {
	switch e.Format {
	case records.CSV, records.TSV:
		return e.csvRecord(out, r)
	case records.XML:
		fields := value.NewObject()
		for i, cell := range r.Cells {
			fields.Set(xmlName(r.Fields.Names[i]), cell.Value())
		}
		element, err := wire.WriteXML(xml.Name{Local: xmlName(cmp.Or(e.Records, "record"))}, fields, wire.Qualified)
		return append(out, element...), err
	default:
		return e.jsonRecord(out, r), nil
	}
}

func (e *Encoder) head(out []byte) []byte {
	switch e.Format {
	case records.CSV, records.TSV:
		return e.csvHeader(out)
	case records.XML:
		return append(out, xml.Header+"<"+e.root()+">\n"...)
	case records.TRIRIGA:
		return append(out, "{\"data\":[\n"...)
	case records.JSONList:
		if e.Records != "" {
			out = append(value.AppendJSON(append(out, '{'), e.Records), ':')
		}
		return append(out, "[\n"...)
	default:
		return out
	}
}

// End adds the end of the document.
func (e *Encoder) End(out []byte) []byte {
	if e.Count == 0 {
		out = e.head(out)
	}
	switch e.Format {
	case records.XML:
		return append(out, "</"+e.root()+">\n"...)
	case records.TRIRIGA:
		header := make([]any, len(e.Columns))
		for i, name := range e.Columns {
			header[i] = name
		}
		return append(value.AppendJSON(append(out, "\n],\"header\":"...), header), "}\n"...)
	case records.JSONList:
		if e.Records != "" {
			return append(out, "\n]}\n"...)
		}
		return append(out, "\n]\n"...)
	default:
		return out
	}
}

func (e *Encoder) root() string { return xmlName(cmp.Or(e.Root, "records")) }

var notInName = regexp.MustCompile(`^[^\pL_@]|[^\pL\pM\p{Nd}_.@-]|\b@`)

// xmlName makes a label such as "Given Name" fit for an element.
func xmlName(label string) string {
	if label == "#text" {
		return label
	}
	return notInName.ReplaceAllStringFunc(label, func(c string) string {
		if c[0] >= '0' && c[0] <= '9' {
			return "_" + c
		}
		return "_"
	})
}

func (e *Encoder) jsonRecord(out []byte, r *records.Record) []byte {
	out = append(out, '{')
	for i, cell := range r.Cells {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(value.AppendJSON(out, r.Fields.Names[i]), ':')
		switch {
		case e.Format == records.TRIRIGA:
			out = value.AppendJSON(out, cell.Text)
		case cell.Kind == records.Number || cell.Kind == records.Bool:
			out = append(out, cell.Text...)
		default:
			out = value.AppendJSON(out, cell.Value())
		}
	}
	return append(out, '}')
}
