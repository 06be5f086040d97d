package console

import (
	"context"
	"net/url"
	"strings"

	"github.com/undercover/undercover/starter"
)

type queueRow struct {
	starter.Queue
	Description string
	Switch      action
	// Blocked is set while jobs wait for one that is broken or retrying.
	Blocked bool
}

func (c *Console) queues(ctx context.Context, _ url.Values) (page, error) {
	cfg := c.Hub.Config()
	queues, err := c.Hub.Queues(ctx)
	used := map[string]bool{}
	for _, a := range cfg.Agents {
		used[a.Queue] = true
	}
	// The built-in queues that nothing uses go last.
	var busy, idle []queueRow
	for _, q := range queues {
		row, configured := queueRow{Queue: q, Switch: queueSwitch(q)}, cfg.Queues[q.Name]
		row.Blocked = c.queueFinding(ctx, q).Stamp == blocked
		if configured != nil {
			row.Description = configured.Description
		}
		if used[q.Name] || !strings.HasPrefix(q.Name, "SYNC_QUEUE_") || q.Depth+q.Running+q.Retrying+q.Broken > 0 {
			busy = append(busy, row)
		} else {
			idle = append(idle, row)
		}
	}
	return page{"Queues", "queues", append(busy, idle...)}, err
}
