package console

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

func number(n int) string { return message.NewPrinter(language.English).Sprintf("%d", n) }

// counted is a number with a noun, whose plural adds an s.
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// took writes a length of time in the one unit that suits it.
func took(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

func since(t time.Time) string { return took(max(time.Since(t), time.Second)) }

func relative(t time.Time) string {
	switch d := time.Until(t); {
	case d.Abs() < time.Second:
		return "now"
	case d > 0:
		return "in " + took(d)
	default:
		return took(-d) + " ago"
	}
}

func iso(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// utc is how a time reads until the script has put it in the browser's zone.
func utc(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }

const (
	// shownBytes is the most of one value that a page holds.
	shownBytes = 256 << 10
	// indentedDepth keeps indentation from making a deep value thousands of times as long.
	indentedDepth = 32
)

// listing is users' data as a page shows it, with its digits and its order.
type listing struct {
	Text string
	// Clipped is set if Text is only its beginning.
	Clipped bool
}

func newListing(doc value.Doc) *listing {
	if doc == nil {
		return nil
	}
	text := jsontext.Value(job.Marshal(doc))
	if len(text) > shownBytes {
		return &listing{Text: strings.ToValidUTF8(string(text[:shownBytes]), ""), Clipped: true}
	}
	if shallow(text) {
		_ = text.Indent(jsontext.WithIndent("  ")) // on a failure it stays as it is
	}
	return &listing{Text: string(text)}
}

func shallow(text []byte) bool {
	tokens := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for tokens.StackDepth() <= indentedDepth {
		if _, err := tokens.ReadToken(); err != nil {
			return true
		}
	}
	return false
}

// Rows is the height of a field that edits the text.
func (l *listing) Rows() int { return min(max(strings.Count(l.Text, "\n")+2, 6), 24) }
