package database

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/data/records"
)

// mysqlSession gives each TIMESTAMP its offset. The server writes those in the session's zone and
// doesn't say so, and to set that zone would change what now() means in users' statements.
type mysqlSession struct{ *standardSession }

func (s mysqlSession) query(ctx context.Context, st *statement) (cursor, error) {
	c, err := s.standardSession.query(ctx, st)
	if err != nil {
		return nil, err
	}
	return &zonedCursor{cursor: c, ctx: ctx, db: s.db, days: map[string]string{}}, nil
}

type zonedCursor struct {
	cursor
	ctx context.Context
	db  *sql.DB
	// days has the offset of each day that was met, or "" if the clocks changed on it.
	days map[string]string
}

func (c *zonedCursor) next(cells []records.Cell) ([]records.Cell, error) {
	first := len(cells)
	cells, err := c.cursor.next(cells)
	for i, column := range c.columns() {
		if err == nil && column.Type == records.AnyDate && cells[first+i].Kind == records.Date {
			var offset string
			offset, err = c.offset(cells[first+i].Text)
			cells[first+i].Text += offset
		}
	}
	return cells, err
}

func (c *zonedCursor) offset(local string) (offset string, err error) {
	day, _, _ := strings.Cut(local, "T")
	offset, known := c.days[day]
	if !known {
		offset, err = c.offsetBetween(day+" 00:00:00", day+" 23:59:59")
		c.days[day] = offset
	}
	if offset == "" && err == nil {
		return c.offsetBetween(local, local)
	}
	return offset, err
}

// offsetBetween returns the offset at two times of the session's zone if it is the same at both.
// It asks on another connection, as the cursor's is busy.
func (c *zonedCursor) offsetBetween(from, to string) (string, error) {
	const seconds = "timestampdiff(second, convert_tz(?, @@session.time_zone, '+00:00'), ?)"
	var first, last sql.Null[int]
	err := c.db.QueryRowContext(c.ctx, "select "+seconds+", "+seconds, from, from, to, to).Scan(&first, &last)
	if err != nil || !first.Valid || first != last {
		return "", err
	}
	return time.Time{}.In(time.FixedZone("", first.V)).Format("Z07:00"), nil
}
