package recordfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/records"
)

const (
	delimiters = ",;\t|"
	// sampleRows is how many rows are looked at for the delimiter and the way of writing numbers,
	// and headerRows how many for the header.
	sampleRows = 200
	headerRows = 30
)

// separatorLine is how a file tells Excel its delimiter.
var separatorLine = regexp.MustCompile(`^"?sep=([,;\t|])"?[,;\t|]*(\r\n|\r|\n)`)

// layout is one way to read the start of a file.
type layout struct {
	delimiter byte
	// rows leaves out the blank ones, and header is an index into it.
	rows   []row
	header int
	// found counts the wanted names in the header, and regular the rows that have the usual length.
	found, regular int
}

// detect tries each delimiter on the start of a file, and returns the layout that fits best.
func detect(start splitter, candidates string, wanted []string) layout {
	folded := map[string]bool{}
	for _, name := range wanted {
		folded[records.Fold(name)] = true
	}
	var layouts []layout
	for _, delimiter := range []byte(candidates) {
		l := sample(start, delimiter)
		l.findByShape()
		l.findByNames(folded)
		layouts = append(layouts, l)
	}
	return slices.MaxFunc(layouts, func(a, b layout) int {
		return cmp.Or(cmp.Compare(a.found, b.found), cmp.Compare(a.regular, b.regular), cmp.Compare(a.width(), b.width()))
	})
}

func sample(s splitter, delimiter byte) layout {
	l := layout{delimiter: delimiter}
	s.source = nil // so that it takes nothing from the real reading
	s.delimiter = delimiter
	for len(l.rows) < sampleRows {
		r, err := s.next(nil)
		if err != nil {
			break // the real reading meets it again
		}
		if r.width() > 0 {
			l.rows = append(l.rows, r)
		}
	}
	return l
}

func (l *layout) width() int {
	if len(l.rows) == 0 {
		return 0
	}
	return l.rows[l.header].width()
}

// findByShape takes the first row that is as long as most and more than half filled, which a title isn't.
func (l *layout) findByShape() {
	counts, usual := map[int]int{}, 0
	for _, r := range l.rows {
		length := len(r.cells)
		counts[length]++
		if counts[length] > counts[usual] || counts[length] == counts[usual] && length > usual {
			usual = length
		}
	}
	if usual > 1 {
		l.regular = counts[usual]
	}
	// Rows may end in a delimiter that the header lacks, so their empty last cells don't count.
	widest, most := 0, 0
	for _, r := range l.rows {
		if len(r.cells) == usual {
			widest = max(widest, r.width())
			most = max(most, filled(r))
		}
	}
	l.header = max(0, slices.IndexFunc(l.rows, func(r row) bool {
		return len(r.cells) >= widest && 2*filled(r) > most && !strings.HasPrefix(r.source, "# ")
	}))
}

func filled(r row) (count int) {
	for _, cell := range r.cells {
		if !blank(cell) {
			count++
		}
	}
	return count
}

// findByNames takes the first row with the most of the wanted names, if any has one.
func (l *layout) findByNames(wanted map[string]bool) {
	for i, r := range l.rows[:min(len(l.rows), headerRows)] {
		found := map[string]bool{}
		for _, cell := range r.cells {
			if name := records.Fold(cell.Text); name != "" && wanted[name] {
				found[name] = true
			}
		}
		if len(found) > l.found {
			l.header, l.found = i, len(found)
		}
	}
}

// names reads a header. A column without a name is called by its number.
func names(header row) []string {
	list := make([]string, header.width())
	for i := range list {
		list[i] = cmp.Or(unguard(strings.TrimSpace(header.cells[i].Text)), records.ColumnName(i))
	}
	return list
}

// padded reports whether a header has a space after each delimiter.
func padded(header row, delimiter byte) bool {
	gaps := header.width() - 1
	return gaps > 0 && strings.Count(header.source, string(delimiter)+" ") >= gaps
}

var (
	surelyComma = regexp.MustCompile(`^-?(\d+,(\d\d?|\d{4,})|(0|\d{4,}|\d+([.\s\p{Zs}]\d{3})+),\d+)$`)
	surelyPoint = regexp.MustCompile(`^-?(\d+\.(\d\d?|\d{4,})|(0|\d{4,}|\d+(,\d{3})+)\.\d+)$`)
)

// doubtful reports whether a file may come from a place where a point stands between thousands.
// Spreadsheets there put semicolons between fields.
func doubtful(sample []row, delimiter byte) bool {
	var comma, point bool
	for _, r := range sample {
		for _, cell := range r.cells {
			comma = comma || surelyComma.MatchString(cell.Text)
			point = point || surelyPoint.MatchString(cell.Text)
		}
	}
	if point {
		return comma && delimiter != ','
	}
	return comma || delimiter == ';'
}
