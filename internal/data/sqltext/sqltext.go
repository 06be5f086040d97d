// Package sqltext knows just enough of SQL's text to tell code from strings and comments, and to
// quote a name. It links no driver, so that checking a config needs none.
package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// Dialect is a kind of database.
type Dialect string

// The dialects.
const (
	PostgreSQL Dialect = "postgres"
	MySQL      Dialect = "mysql"
	SQLite     Dialect = "sqlite"
)

var dialects = map[string]Dialect{"postgres": PostgreSQL, "postgresql": PostgreSQL, "mysql": MySQL, "mariadb": MySQL, "sqlite": SQLite}

// DialectOf returns the dialect that an address begins with, or "".
func DialectOf(address string) Dialect {
	scheme, _, _ := strings.Cut(address, ":")
	return dialects[scheme]
}

const (
	comments = `/\*.*?\*/|--[^\n]*`
	plain    = `'[^']*'|"[^"]*"`
	escaping = `'(?:[^'\\]|\\.)*'`
	ticked   = "`[^`]*`"
)

// quoted finds a comment, a string, a quoted name, or the opening of a PostgreSQL $tag$ string.
var quoted = map[Dialect]*regexp.Regexp{
	PostgreSQL: regexp.MustCompile(`(?s)` + comments + `|\b[eE]` + escaping + `|` + plain + `|\B\$(?:[A-Za-z_]\w*)?\$`),
	MySQL:      regexp.MustCompile(`(?s)/\*.*?\*/|(?:--[ \t]|#)[^\n]*|` + escaping + `|"(?:[^"\\]|\\.)*"|` + ticked),
	SQLite:     regexp.MustCompile(`(?s)` + comments + `|` + plain + `|` + ticked + `|\[[^\]]*\]`),
	"":         regexp.MustCompile(`(?s)` + comments + `|` + plain),
}

// Code returns text of the same length, with spaces for comments and ' for all of a string or a quoted name.
func (d Dialect) Code(sql string) string {
	var code strings.Builder
	for {
		at := quoted[d].FindStringIndex(sql)
		if at == nil {
			return code.String() + sql
		}
		start, end, filler := at[0], at[1], "'"
		if strings.IndexByte("/-#", sql[start]) >= 0 {
			filler = " "
		} else if tag := sql[start:end]; tag[0] == '$' && strings.Contains(sql[end:], tag) {
			end += strings.Index(sql[end:], tag) + len(tag)
		}
		code.WriteString(sql[:start] + strings.Repeat(filler, end-start))
		sql = sql[end:]
	}
}

// Trim takes the semicolon and comments off the end of a statement.
func (d Dialect) Trim(sql string) string {
	return sql[:len(strings.TrimRight(d.Code(sql), "; \t\r\n"))]
}

// Outline is a statement's words, strings and commas outside all brackets, in lower case.
type Outline []string

var token = regexp.MustCompile(`[(),]|'+|[\w.$]+`)

// Outline returns the outline of a statement.
func (d Dialect) Outline(sql string) (outline Outline) {
	depth := 0
	for _, word := range token.FindAllString(strings.ToLower(d.Code(sql)), -1) {
		switch {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case depth == 0:
			outline = append(outline, word)
		}
	}
	return outline
}

// Has reports whether the outline has some words in a row, such as "order by".
func (o Outline) Has(words string) bool {
	return strings.Contains(" "+strings.Join(o, " ")+" ", " "+words+" ")
}

// OrderedBy reports whether the statement ends in an ascending order by just one column.
func (o Outline) OrderedBy(column string) bool {
	text := strings.TrimSuffix(strings.Join(o, " "), " asc")
	return strings.HasSuffix(text, " order by "+strings.ToLower(column))
}

var changingVerbs = []string{"insert", "update", "delete", "replace", "merge"}

// Verb returns the statement's command, past any `with`.
func (o Outline) Verb() string {
	for _, word := range o {
		if o[0] != "with" || word == "select" || word == "values" || slices.Contains(changingVerbs, word) {
			return word
		}
	}
	return ""
}

// Changes reports whether the statement's command changes rows.
func (o Outline) Changes() bool {
	return slices.Contains(changingVerbs, o.Verb())
}

// Quote writes a name so that it stands for exactly itself.
func (d Dialect) Quote(name string) string {
	mark := `"`
	if d != PostgreSQL {
		mark = "`" // in SQLite, an unknown name in double quotes is taken for a string
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

var namePart = regexp.MustCompile(`"[^"]+"|` + ticked + `|[^.]+`)

// Table quotes a table's name, which may have a schema before it. As in SQL, PostgreSQL reads a
// part that isn't in quotes in lower case.
func (d Dialect) Table(name string) string {
	return namePart.ReplaceAllStringFunc(name, func(part string) string {
		if bare := strings.Trim(part, "\"`"); bare != part || d != PostgreSQL {
			return d.Quote(bare)
		}
		return d.Quote(strings.ToLower(part))
	})
}
