package observe

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
)

// The registry is the hub's own, as the default one belongs to whatever program it is part of.
var (
	registry = prometheus.NewRegistry()
	metrics  = promauto.With(registry)

	accepted = jobCounter("undercover_jobs_accepted_total", "Jobs that this process stored. Duplicates aren't counted.")
	done     = jobCounter("undercover_jobs_done_total", "Jobs that this process ran to their end.")
	broken   = jobCounter("undercover_jobs_broken_total", "Times that a job broke in this process.")
	retries  = jobCounter("undercover_jobs_retries_total", "Attempts that failed in this process, and will be made again.")

	jobSeconds = metrics.NewHistogramVec(prometheus.HistogramOpts{
		Name: "undercover_job_duration_seconds", Help: "Time from a job's acceptance until it was done, with its waits and retries.",
		Buckets: []float64{.01, .05, .1, .25, .5, 1, 5, 15, 60, 300, 1800, 3600, 21600, 86400},
	}, []string{"queue"})
	callSeconds = metrics.NewHistogramVec(prometheus.HistogramOpts{
		Name: "undercover_call_duration_seconds", Help: "Time of one attempt of a call.",
		Buckets: []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
	}, []string{"connector", "outcome"})
	requests = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "undercover_requests_total", Help: "Requests to the inbound listener.",
	}, []string{"route", "status"})
)

func init() {
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
}

func jobCounter(name, help string) *prometheus.CounterVec {
	return metrics.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"agent", "connector", "integration", "queue"})
}

func jobLabels(spec *job.Spec) []string {
	return []string{spec.Agent, spec.Connector, spec.Integration, spec.Queue}
}

// Metrics returns this process's metrics. Each agent's counters are there from the start, since
// Prometheus sees no increase in a counter that begins at 1.
func Metrics(cfg *config.Config) prometheus.Gatherer {
	for _, a := range cfg.Agents {
		for _, counter := range []*prometheus.CounterVec{accepted, done, broken, retries} {
			counter.WithLabelValues(jobLabels(&job.Spec{Agent: a.Name, Queue: a.Queue})...)
		}
	}
	return registry
}
