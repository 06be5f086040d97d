package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/trigger/message"
	"github.com/undercover/undercover/internal/trigger/route"
)

// largeConfig writes a config with some agents, half of them on routes, and a connector and a caller for every ten.
func largeConfig(b *testing.B, agents int) string {
	var callers, connectors, listed strings.Builder
	for n := range agents / 10 {
		fmt.Fprintf(&callers, "  caller-%d: {token: token-%[1]d, roles: [role-%[1]d]}\n", n)
		fmt.Fprintf(&connectors, "  system-%d: {http: 'https://system-%[1]d.example.com'}\n", n)
	}
	for n := range agents {
		trigger := fmt.Sprintf("message: message-%d", n)
		if n%2 == 1 {
			trigger = fmt.Sprintf("route: {type: CIM, verb: update, noun: noun-%d}", n)
		}
		fmt.Fprintf(&listed, `  agent-%d:
    %s
    roles: [role-%d]
    order_by: ${ input.customer }
    steps:
      - id: save
        if: ${ input.amount > %[1]d }
        call: system-%[3]d
        path: /customers/${ input.customer }
        body: {total: "${ input.amount * 2 }", name: "${ input.name }"}
      - emit: message-0
        body: ${ steps.save.body }
`, n, trigger, n/10)
	}
	path := filepath.Join(b.TempDir(), "undercover.yaml")
	text := "callers:\n" + callers.String() + "connectors:\n" + connectors.String() + "agents:\n" + listed.String()
	require.NoError(b, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// The time should grow in step with the number of agents.
func BenchmarkLoad(b *testing.B) {
	for _, agents := range []int{1000, 4000} {
		b.Run(fmt.Sprint(agents, " agents"), func(b *testing.B) {
			path := largeConfig(b, agents)
			for b.Loop() {
				_, err := config.Load(path)
				require.NoError(b, err)
			}
		})
	}
}

func BenchmarkFindAnAgent(b *testing.B) {
	cfg, err := config.Load(largeConfig(b, 1000))
	require.NoError(b, err)
	for name, find := range map[string]func() *config.Agent{
		"by route": func() *config.Agent { return route.Match(cfg, route.Address{"cim", "update", "noun-999", "1"}) },
		"by UCA name": func() *config.Agent {
			sub, err := message.ReadEventMsg(cfg, "application/xml", []byte(`<eventmsg><event ucaname="Agent 998"/></eventmsg>`), false)
			require.NoError(b, err)
			return sub.Agents[0]
		},
	} {
		b.Run(name, func(b *testing.B) {
			require.NotNil(b, find())
			for b.Loop() {
				find()
			}
		})
	}
}
