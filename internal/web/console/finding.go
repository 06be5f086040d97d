package console

// finding is one thing that is wrong, or that a person should know of.
type finding struct {
	Level level
	// Stamp is a word or two for its kind.
	Stamp, Title, Advice string
	// Lines are the details.
	Lines []line
	// Link leads to more.
	Link, LinkLabel string
	Actions         []action
}

// level says how much a finding matters. It is also its class in the style sheet.
type level string

const (
	grave   level = "broken"   // it stays wrong until a person acts
	passing level = "retrying" // it may mend by itself
	chosen  level = "waiting"  // someone meant it to be so
)

type line struct {
	Text, Link string
	Count      int
}
