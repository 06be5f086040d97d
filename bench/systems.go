package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// system is something that does the referee's job.
type system struct {
	name  string
	start func(*rig)
	// urls has an entry for each workload that it can do, and flags may change how that is run.
	urls  map[string]string
	flags map[string][]string
}

func (s system) url(w workload) string { return s.urls[cmp.Or(w.like, w.name)] }

const (
	hub      = "http://127.0.0.1:18081/events/"
	glue     = "http://127.0.0.1:18080/"
	ingress  = "http://127.0.0.1:8080/"
	cluster  = "127.0.0.1:27233"
	database = "postgres://postgres@127.0.0.1:25432/postgres"
)

var (
	hubURLs = map[string]string{
		"burst": hub + "async", "reply": hub + "async?wait=10s", "serial": hub + "serial", "by-key": hub + "by-key",
		"three-calls": hub + "three", "queued": hub + "queued",
	}
	temporalURLs = map[string]string{
		"burst": glue + "async", "reply": glue + "wait", "serial": glue + "serial", "by-key": glue + "by-key",
	}
	// few keeps a slow system's backlog short enough to drain.
	few = func(events int, rows ...string) map[string][]string {
		flags := map[string][]string{}
		for _, w := range workloads {
			if len(rows) == 0 || slices.Contains(rows, w.name) {
				flags[w.name] = []string{"-n", strconv.Itoa(events)}
			}
		}
		return flags
	}
	// unshared are the workloads in which each job has a workflow on an outside cluster.
	unshared = []string{"keyed", "keyed-by-key", "keyed-8kb", "keyed-three-calls", "keyed-serial", "queued"}
)

// A peer's plain job is already a queued call, so that is what it does in the row "queued".
var systems = []system{
	{name: "undercover", urls: hubURLs, start: func(r *rig) { r.undercover(nil) }},
	{name: "undercover-with-keys", urls: map[string]string{"burst": hub + "async"}, start: (*rig).withKeys},
	{name: "river", urls: map[string]string{"burst": glue + "async", "queued": glue + "async"}, start: func(r *rig) { r.onPostgres("river") }},
	{
		name: "dbos", urls: map[string]string{"burst": glue + "async", "queued": glue + "async", "reply": glue + "wait", "three-calls": glue + "three"},
		start: func(r *rig) { r.onPostgres("dbos") },
	},
	{name: "restate", start: (*rig).restate, urls: map[string]string{
		"burst": ingress + "Async/forward/send", "queued": ingress + "Async/forward/send", "reply": ingress + "Async/forward",
		"serial": ingress + "Serial/q/forward/send", "by-key": ingress + "Serial/{key}/forward/send", "three-calls": ingress + "Async/three/send",
	}},
	{name: "temporal", urls: temporalURLs, flags: few(300), start: func(r *rig) {
		r.devServer()
		r.serve("18080", nil, tool("peers"), "temporal", cluster)
	}},
	{name: "undercover-on-dev-server", urls: hubURLs, flags: few(300, unshared...), start: func(r *rig) {
		r.devServer()
		r.undercover([]string{"TEMPORAL_ADDRESS=" + cluster})
	}},
	{name: "temporal-on-postgres", urls: temporalURLs, flags: few(300), start: func(r *rig) {
		r.cluster()
		r.serve("18080", nil, tool("peers"), "temporal", cluster)
	}},
	{name: "undercover-on-postgres", urls: hubURLs, flags: few(300, unshared...), start: func(r *rig) {
		r.cluster()
		r.undercover([]string{"TEMPORAL_ADDRESS=" + cluster})
	}},
	{name: "temporal-on-our-engine", urls: temporalURLs, flags: few(500), start: func(r *rig) {
		r.undercover(nil)
		r.serve("18080", nil, tool("peers"), "temporal", cluster)
	}},
}

func (r *rig) undercover(env []string) {
	r.serve("18081", append([]string{
		"UNDERCOVER_DATA=" + filepath.Join(r.dir, "data"), "UNDERCOVER_LISTEN=127.0.0.1:18081", "UNDERCOVER_ADMIN_LISTEN=127.0.0.1:18082",
		"UNDERCOVER_ENGINE_LISTEN=" + cluster, "UNDERCOVER_UI_LISTEN=127.0.0.1:18083",
	}, env...), tool("undercover"), "serve", "-c", "undercover.yaml")
}

func (r *rig) devServer() {
	r.serve("27233", nil, "temporal", "server", "start-dev", "--db-filename", filepath.Join(r.dir, "temporal.db"),
		"--port", "27233", "--headless", "--log-level", "error")
}

func (r *rig) restate() {
	server := tool("node_modules/@restatedev/restate-server-linux-x64/bin/restate-server")
	if _, err := os.Stat(server); err != nil {
		r.run("npm", "install", "--prefix", *cache, "@restatedev/restate-server-linux-x64@1.7.12")
	}
	quiet := []string{"RESTATE_DISABLE_TELEMETRY=true", "RESTATE_LOGGING=error"}
	r.serve("9070", quiet, server, "--bind-ip", "127.0.0.1", "--advertised-host", "127.0.0.1",
		"--base-dir", r.dir, "--log-filter", "error", "--default-num-partitions", "4")
	r.serve("18080", quiet, tool("peers"), "restate")
	r.run("curl", "-fsS", "127.0.0.1:9070/deployments", "--json", `{"uri":"`+glue+`"}`)
	time.Sleep(2 * time.Second)
}

// cluster is a stock Temporal server on PostgreSQL.
func (r *rig) cluster() {
	r.postgres()
	r.serve("27233", nil, tool("testcluster"), database, cluster, "127.0.0.1:27234", "127.0.0.1:27235", "127.0.0.1:27236")
	r.run("temporal", "operator", "namespace", "create", "--namespace", "default", "--address", cluster)
	time.Sleep(12 * time.Second) // the server looks for new namespaces every ten seconds
}

func (r *rig) onPostgres(peer string) {
	r.postgres()
	r.serve("18080", nil, tool("peers"), peer, database)
}

// postgres runs with its default settings.
func (r *rig) postgres() {
	output, err := exec.CommandContext(r.ctx, "pg_config", "--bindir").Output()
	r.err = err
	var as []string
	if os.Getuid() == 0 {
		as = []string{"setpriv", "--reuid", "postgres"}
		r.run("chown", "postgres", r.dir)
	}
	bin, data := strings.TrimSpace(string(output)), filepath.Join(r.dir, "postgres")
	r.run(append(as, filepath.Join(bin, "initdb"), "-A", "trust", "-U", "postgres", data)...)
	r.serve("25432", nil, append(as, filepath.Join(bin, "postgres"), "-D", data, "-h", "127.0.0.1", "-p", "25432", "-k", r.dir)...)
}
