package recordfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/undercover/undercover/internal/data/records"
)

// splitter cuts delimited text into rows. Unlike encoding/csv it tells "" from nothing, keeps the
// line ends inside quotes as they are, and loses only the one row to a stray quote.
type splitter struct {
	// source is nil once text holds all that is left.
	source    io.Reader
	text      string
	delimiter byte
	// line counts the lines before text.
	line int
}

// row is one row's cells: Null where there is nothing between the delimiters, and otherwise Text.
type row struct {
	cells []records.Cell
	// source is the row's text without its line end.
	source string
	line   int
	// quoted counts the cells in quotes, and stray is set if one goes on after its closing quote.
	quoted int
	stray  bool
}

const chunkBytes = 256 << 10

var errUnclosed = errors.New("a quote is never closed")

// next returns the next row, in the memory of cells.
func (s *splitter) next(cells []records.Cell) (row, error) {
	for {
		if s.text == "" && s.source == nil {
			return row{}, io.EOF
		}
		r, length := s.split(cells[:0])
		if length >= 0 {
			r.line, r.source = s.line+1, strings.TrimRight(s.text[:length], "\r\n")
			s.line++
			if r.quoted > 0 {
				s.line += strings.Count(r.source, "\n")
			}
			s.text = s.text[length:]
			return r, nil
		}
		err := errUnclosed
		if s.source != nil {
			err = s.fill()
		}
		if errors.Is(err, errTooLarge) {
			err = fmt.Errorf("%w, or %w", err, errUnclosed)
		}
		if err != nil {
			return row{}, fmt.Errorf("line %d: %w", s.line+1, err)
		}
	}
}

// fill reads more. It leaves an error for later if there is text before it, so that the error gets its own line's number.
func (s *splitter) fill() error {
	var more strings.Builder
	size := max(chunkBytes, len(s.text))
	more.Grow(len(s.text) + size)
	more.WriteString(s.text)
	n, err := io.CopyN(&more, s.source, int64(size))
	s.text = more.String()
	if errors.Is(err, io.EOF) {
		s.source = nil
	} else if n == 0 {
		return err
	}
	return nil
}

// split returns the first row of the text and its length, or -1 if the text ends inside it.
func (s *splitter) split(cells []records.Cell) (row, int) {
	r, text := row{cells: cells}, s.text
	for at := 0; ; at++ {
		cell, end := s.quotedCell(at, &r)
		if end < 0 {
			return r, -1
		}
		if cell.Kind == records.Null {
			for end < len(text) && !s.ends(text[end]) {
				end++
			}
			if end > at {
				cell = records.Cell{Kind: records.Text, Text: text[at:end]}
			}
		}
		r.cells = append(r.cells, cell)
		at = end
		switch {
		case at+1 >= len(text) && s.source != nil:
			return r, -1 // even a \r at the end may have its \n to come
		case at == len(text):
			return r, at
		case text[at] == s.delimiter:
		case strings.HasPrefix(text[at:], "\r\n"):
			return r, at + 2
		default:
			return r, at + 1
		}
	}
}

func (s *splitter) ends(c byte) bool { return c == s.delimiter || c == '\n' || c == '\r' }

// quotedCell returns the cell at a place and where it ends, or a Null cell if it isn't in quotes.
func (s *splitter) quotedCell(at int, r *row) (records.Cell, int) {
	text, open := s.text, s.pastSpaces(at)
	if open == len(text) || text[open] != '"' {
		return records.Cell{}, at
	}
	end, doubled := open+1, false
	for {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return records.Cell{}, -1
		}
		end += next
		if strings.HasPrefix(text[end:], `""`) {
			end += 2
			doubled = true
			continue
		}
		after := s.pastSpaces(end + 1)
		if after < len(text) && !s.ends(text[after]) {
			r.stray = true
			return records.Cell{}, at
		}
		content := text[open+1 : end]
		r.quoted++
		if doubled {
			content = strings.ReplaceAll(content, `""`, `"`)
		}
		return records.Cell{Kind: records.Text, Text: content}, after
	}
}

func (s *splitter) pastSpaces(at int) int {
	for at < len(s.text) && s.text[at] == ' ' {
		at++
	}
	return at
}

func blank(cell records.Cell) bool { return strings.TrimSpace(cell.Text) == "" }

// width counts the cells up to the last that isn't blank.
func (r *row) width() int {
	width := len(r.cells)
	for width > 0 && blank(r.cells[width-1]) {
		width--
	}
	return width
}
