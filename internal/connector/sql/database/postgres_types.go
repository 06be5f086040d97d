package database

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

func postgresType(oid uint32) records.Type {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return records.Integer
	case pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return records.Decimal
	case pgtype.BoolOID:
		return records.Boolean
	case pgtype.DateOID:
		return records.Day
	case pgtype.TimestampOID:
		return records.LocalTime
	case pgtype.TimestamptzOID:
		return records.AnyDate
	case pgtype.ByteaOID:
		return records.Bytes
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID:
		return records.String
	}
	return records.Other
}

func postgresColumns(fields []pgconn.FieldDescription) []Column {
	columns := make([]Column, len(fields))
	for i, field := range fields {
		columns[i] = Column{Name: field.Name, Type: postgresType(field.DataTypeOID), oid: field.DataTypeOID}
	}
	return columns
}

// postgresSpecial reports whether text is one of the numbers and dates that only PostgreSQL has.
func postgresSpecial(text string) bool {
	return slices.Contains([]string{"NaN", "Infinity", "-Infinity", "infinity", "-infinity"}, text) || strings.HasSuffix(text, " BC")
}

// appendPostgres appends the text of the cell for a value as the server wrote it.
func appendPostgres(out, raw []byte, oid uint32) (records.Kind, []byte) {
	kind := records.Text
	switch t := postgresType(oid); {
	case t == records.String:
	case t == records.Boolean && raw[0] == 't':
		return records.Bool, append(out, "true"...)
	case t == records.Boolean:
		return records.Bool, append(out, "false"...)
	case t == records.Bytes:
		if data, err := hex.AppendDecode(nil, bytes.TrimPrefix(raw, []byte(`\x`))); err == nil {
			return records.Binary, base64.StdEncoding.AppendEncode(out, data)
		}
	case oid == pgtype.JSONOID || oid == pgtype.JSONBOID:
		kind = records.JSON
	case t == records.Other || raw[len(raw)-1] > '9': // NaN, infinity and BC end in a letter
	case t == records.Integer || t == records.Decimal:
		kind = records.Number
	default:
		return records.Date, appendISO(out, raw)
	}
	return kind, append(out, raw...)
}

// appendISO turns SQL's 2027-01-31 09:30:00+01 into 2027-01-31T09:30:00+01:00.
func appendISO(out, raw []byte) []byte {
	space := bytes.IndexByte(raw, ' ')
	if space < 0 {
		return append(out, raw...)
	}
	start := len(out)
	out = append(out, raw...)
	out[start+space] = 'T'
	switch offset := raw[len(raw)-3:]; {
	case string(offset) == "+00":
		return append(out[:len(out)-3], 'Z')
	case offset[0] == '+' || offset[0] == '-':
		return append(out, ":00"...)
	}
	return out
}

// postgresText returns a cell as the server reads it for a type.
func postgresText(c records.Cell, oid uint32) string {
	if oid == pgtype.ByteaOID {
		return `\x` + hex.EncodeToString(bytesOf(c))
	}
	if c.Kind == records.JSON && oid != pgtype.JSONOID && oid != pgtype.JSONBOID && postgresType(oid) != records.String {
		if list, ok := c.Value().([]any); ok {
			return postgresArray(list)
		}
	}
	return c.Text
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func postgresArray(list []any) string {
	items := make([]string, len(list))
	for i, item := range list {
		switch item := item.(type) {
		case nil:
			items[i] = "NULL"
		case []any:
			items[i] = postgresArray(item)
		default:
			items[i] = `"` + arrayEscapes.Replace(value.Text(item)) + `"`
		}
	}
	return "{" + strings.Join(items, ",") + "}"
}
