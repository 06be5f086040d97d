// Command bench times Undercover and its peers on the referee's workloads, one system at a time and
// all on loopback, and prints the medians and Undercover's ratios. Run it from this folder.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	rounds   = flag.Int("rounds", 3, "times to run each system")
	duration = flag.Duration("for", 6*time.Second, "how long each workload sends")
	only     = flag.String("systems", "", "systems to run, separated by commas (default all)")
	onlyRows = flag.String("rows", "", "workloads to run, separated by commas (default all)")
	cache    = flag.String("cache", filepath.Join("..", ".cache", "bench"), "where programs are built and installed")
)

// workload is one row of the table.
type workload struct {
	name  string
	flags []string
	// like names another workload whose address it is sent to.
	like string
	// latency rows give the median time to an answer; the others give deliveries a second.
	latency bool
	// ordered rows must arrive in order, and serial ones also one at a time.
	ordered, serial bool
}

var workloads = []workload{
	{name: "reply", flags: []string{"-c", "1"}, latency: true},
	{name: "burst", flags: []string{"-c", "256"}},
	{name: "keyed", like: "burst", flags: []string{"-c", "64", "-idem"}},
	{name: "keyed-by-key", like: "by-key", flags: []string{"-c", "64", "-idem", "-keys", "1000"}, ordered: true},
	{name: "keyed-8kb", like: "burst", flags: []string{"-c", "64", "-idem", "-size", "8000", "-random"}},
	{name: "three-calls", flags: []string{"-c", "64", "-calls", "3"}},
	{name: "keyed-three-calls", like: "three-calls", flags: []string{"-c", "64", "-idem", "-calls", "3"}},
	{name: "failing", like: "burst", flags: []string{"-c", "64", "-fail", "10"}},
	{name: "queued", flags: []string{"-c", "64"}},
	{name: "serial", flags: []string{"-c", "16", "-n", "2000"}, ordered: true, serial: true},
	{name: "keyed-serial", like: "serial", flags: []string{"-c", "16", "-n", "2000", "-idem"}, ordered: true, serial: true},
	{name: "by-key", flags: []string{"-c", "64", "-keys", "1000"}, ordered: true},
}

// verdict is what the referee prints.
type verdict struct {
	Acked, Refused, Missing, Repeats, Reordered int
	MaxOverlap                                  int     `json:"max_overlap"`
	Delivered                                   float64 `json:"delivered_per_s"`
	Answer                                      float64 `json:"ack_p50_ms"`
}

// results holds each round's figure, by system and then by workload.
type results map[string]map[string][]float64

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	if *cache, err = filepath.Abs(*cache); err != nil {
		return err
	}
	if err := build(ctx); err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(systems), func(s system) bool { return !listed(*only, s.name) })
	figures := results{}
	for round := range *rounds {
		for _, s := range chosen {
			log.Printf("round %d: %s", round+1, s.name)
			if err := measure(ctx, s, figures); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	figures.print(chosen)
	return nil
}

func listed(list, name string) bool {
	return list == "" || slices.Contains(strings.Split(list, ","), name)
}

func build(ctx context.Context) error {
	for _, program := range []struct{ dir, pkg string }{
		{".", "./referee"}, {".", "./peers"}, {"..", "./cmd/undercover"}, {"..", "./internal/engine/testcluster"},
	} {
		cmd := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", tool(filepath.Base(program.pkg)), program.pkg)
		cmd.Dir, cmd.Stderr = program.dir, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("building %s: %w", program.pkg, err)
		}
	}
	// What the linker wrote would else reach the disk during the first system's syncs.
	syscall.Sync()
	return nil
}

func tool(name string) string { return filepath.Join(*cache, name) }

// measure starts a system on an empty store, and runs its workloads in turn.
func measure(ctx context.Context, s system, figures results) error {
	r, err := newRig(ctx)
	if err != nil {
		return err
	}
	defer r.close()
	s.start(r)
	if r.err != nil {
		return r.err
	}
	if figures[s.name] == nil {
		figures[s.name] = map[string][]float64{}
	}
	for _, w := range workloads {
		if s.url(w) == "" || !listed(*onlyRows, w.name) {
			continue
		}
		figure, err := referee(ctx, s, w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		log.Printf("  %-18s %g", w.name, figure)
		figures[s.name][w.name] = append(figures[s.name][w.name], figure)
		time.Sleep(2 * time.Second) // lets the system finish its bookkeeping
	}
	return nil
}

// referee runs one workload. A run that lost or disordered anything has no figure.
func referee(ctx context.Context, s system, w workload) (float64, error) {
	args := slices.Concat([]string{"-for", duration.String(), "-n", "200000", "-drain", "2m", "-url", s.url(w)}, w.flags, s.flags[w.name])
	output, err := exec.CommandContext(ctx, tool("referee"), args...).Output()
	var v verdict
	if err == nil {
		err = json.Unmarshal(output, &v)
	}
	switch {
	case err != nil:
		return 0, err
	case v.Acked == 0 || v.Missing > 0 || w.ordered && v.Reordered > 0 || w.serial && v.MaxOverlap > 1:
		return 0, fmt.Errorf("the referee found a fault: %s", output)
	case v.Refused+v.Repeats > 0:
		log.Printf("  %s refused %d events and repeated %d", w.name, v.Refused, v.Repeats)
	}
	if w.latency {
		return v.Answer, nil
	}
	return v.Delivered, nil
}
