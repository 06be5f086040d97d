package api

import (
	"context"
	"errors"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/undercover/undercover/internal/hub/observe"
	"github.com/undercover/undercover/starter"
)

// scrapeTimeout is half of Prometheus's default, so that the counters get out while Temporal is slow.
const scrapeTimeout = 5 * time.Second

// queueGauges are the figures that each queue has.
var queueGauges = []struct {
	name, help string
	of         func(starter.Queue) float64
}{
	{"depth", "Jobs that wait for their turn.", func(q starter.Queue) float64 { return float64(q.Depth) }},
	{"running", "Turns that jobs hold.", func(q starter.Queue) float64 { return float64(q.Running) }},
	{"retrying", "Jobs that are retrying.", func(q starter.Queue) float64 { return float64(q.Retrying) }},
	{"broken", "Broken jobs that wait for a person.", func(q starter.Queue) float64 { return float64(q.Broken) }},
	{"paused", "1 while the queue is paused.", func(q starter.Queue) float64 { return flag(q.Paused) }},
	{"oldest_age_seconds", "How long the oldest job has waited for its turn, or 0.", func(q starter.Queue) float64 {
		if q.Oldest == nil {
			return 0
		}
		return max(0, time.Since(*q.Oldest).Seconds())
	}},
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// metrics answers a scrape with this process's counters, and with gauges that it reads from Temporal now.
func (s *Server) metrics(c *gin.Context) {
	ctx, cancel := context.WithTimeout(c.Request.Context(), scrapeTimeout)
	defer cancel()
	standing := prometheus.NewRegistry()
	gauges := promauto.With(standing)
	err := errors.Join(s.gaugeQueues(ctx, gauges), s.gaugeOrphans(ctx, gauges))
	gauges.NewGauge(prometheus.GaugeOpts{
		Name: "undercover_config_refused", Help: "1 while this process has refused the config's files, and serves an older config.",
	}).Set(flag(!s.core().ConfigStatus().Refused.IsZero()))
	gauges.NewGauge(prometheus.GaugeOpts{
		Name: "undercover_temporal_up", Help: "1 if Temporal answered this scrape. With 0, the gauges that come from it are left out.",
	}).Set(flag(err == nil))
	promhttp.HandlerFor(prometheus.Gatherers{observe.Metrics(s.core().Config()), standing}, promhttp.HandlerOpts{}).ServeHTTP(c.Writer, c.Request)
}

func (s *Server) gaugeQueues(ctx context.Context, gauges promauto.Factory) error {
	queues, err := s.core().Queues(ctx)
	if err != nil {
		return err
	}
	for _, g := range queueGauges {
		gauge := gauges.NewGaugeVec(prometheus.GaugeOpts{Name: "undercover_queue_" + g.name, Help: g.help}, []string{"queue"})
		for _, q := range queues {
			gauge.WithLabelValues(q.Name).Set(g.of(q))
		}
	}
	return nil
}

func (s *Server) gaugeOrphans(ctx context.Context, gauges promauto.Factory) error {
	orphans, err := s.core().Orphans(ctx)
	gauge := gauges.NewGaugeVec(prometheus.GaugeOpts{
		Name: "undercover_jobs_orphaned", Help: "Open jobs that name something which has left the config.",
	}, []string{"kind", "name"})
	for _, o := range orphans {
		gauge.WithLabelValues(o.Kind, o.Name).Set(float64(o.Jobs))
	}
	return err
}
