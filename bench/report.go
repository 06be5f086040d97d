package main

import (
	"fmt"
	"slices"
	"strings"
)

// print writes a Markdown table of medians. Beside a peer's figure is how many times faster Undercover was.
func (r results) print(systems []system) {
	fmt.Print("| System |")
	for _, w := range workloads {
		unit := "/s"
		if w.latency {
			unit = "ms"
		}
		fmt.Printf(" %s, %s |", w.name, unit)
	}
	fmt.Println("\n|---|" + strings.Repeat("---|", len(workloads)))
	for _, s := range systems {
		fmt.Printf("| %s |", s.name)
		for _, w := range workloads {
			fmt.Printf(" %s |", r.cell(s.name, w))
		}
		fmt.Println()
	}
}

func (r results) cell(system string, w workload) string {
	theirs, ours := median(r[system][w.name]), median(r["undercover"][w.name])
	text, ratio := fmt.Sprintf("%.0f", theirs), ours/theirs
	if w.latency {
		text, ratio = fmt.Sprintf("%.1f", theirs), theirs/ours
	}
	switch {
	case theirs == 0:
		return ""
	case system == "undercover" || ours == 0:
		return text
	}
	return fmt.Sprintf("%s (%.2f×)", text, ratio)
}

func median(figures []float64) float64 {
	if len(figures) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
