package config

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/undercover/undercover/internal/data/suggest"
)

// The roles that the admin listener knows.
const (
	AdminRole    = "admin"
	ObserverRole = "observer"
)

// Caller is who may send events or operate the hub.
type Caller struct {
	Named
	Token []string `json:"token" kind:"true" doc:"Sent as a Bearer token, or by Basic with the caller's name as user. List two during a rotation."`
	Signing
	Roles []string `json:"roles" doc:"The roles that it has. admin operates the hub, and observer only reads."`
}

// HasRole reports whether the caller, which may be nil, has any of the roles.
func (c *Caller) HasRole(roles ...string) bool {
	return c != nil && slices.ContainsFunc(c.Roles, func(role string) bool { return slices.Contains(roles, role) })
}

// AnyoneHas reports whether any caller has any of the roles.
func (c *Config) AnyoneHas(roles ...string) bool {
	for _, caller := range c.Callers {
		if caller.HasRole(roles...) {
			return true
		}
	}
	return false
}

var wholeVariable = regexp.MustCompile(`^\$\{\s*env\.(\w+)\s*\}$`)

// TokenVariable names the environment variable that the caller's token is, if it is one.
func (c *Caller) TokenVariable() string {
	if match := wholeVariable.FindStringSubmatch(c.At("token").mentioning("env.").node.Value); match != nil {
		return match[1]
	}
	return ""
}

func (c *Checker) caller(caller *Caller) {
	if c.kind(caller.Source, caller, label("caller", caller.Name), "") == "signature" {
		c.callerSigning(caller)
	}
	c.roles(caller)
	if caller.Has("token") && (len(caller.Token) == 0 || slices.Contains(caller.Token, "")) {
		c.Fail(caller.At("token"), "a token can't be empty.")
	}
	for _, token := range caller.Token {
		c.Secrets.AddLogin(caller.Name, token)
		for _, other := range c.Callers {
			if token != "" && other.Name < caller.Name && slices.Contains(other.Token, token) {
				c.Fail(caller.At("token"), "callers %q and %q have the same token, so they can't be told apart.", other.Name, caller.Name)
			}
		}
	}
}

// roles refuses a role that opens nothing, where it may have been meant to turn the login on.
func (c *Checker) roles(caller *Caller) {
	operating := []string{AdminRole, ObserverRole}
	for _, role := range caller.Roles {
		if slices.Contains(operating, role) || slices.ContainsFunc(Sorted(c.Agents), func(a *Agent) bool { return slices.Contains(a.Roles, role) }) {
			continue
		}
		meant, near := suggest.Nearest(role, operating)
		if near || operatorLike.MatchString(role) && !c.AsksForLogin() {
			c.Fail(caller.At("roles"), "no agent takes the role %q. Did you mean %q?", role, cmp.Or(meant, AdminRole))
		}
	}
}

var operatorLike = regexp.MustCompile(`(?i)^(.*admin.*|operat(or|e|ions)s?|ops|root|superuser|owner|viewer|read-?only)$`)

// AsksForLogin reports whether the admin listener does.
func (c *Config) AsksForLogin() bool { return c.AnyoneHas(AdminRole, ObserverRole) }

// MayFollow returns why the config can't be put in force, without a restart, in place of another.
func (c *Config) MayFollow(old *Config) error {
	switch {
	case old.AsksForLogin() && !c.AsksForLogin():
		return errors.New("no caller has the role admin or observer any more, which would turn the login off; if that is meant, restart the hub")
	case len(old.Callers) > 0 && len(c.Callers) == 0:
		return errors.New("the config has no callers any more, which would let anyone send events; if that is meant, restart the hub")
	}
	return nil
}

// access checks who may start an agent.
func (c *Checker) access(a *Agent) {
	var known []string
	for _, caller := range c.Callers {
		known = append(known, caller.Roles...)
	}
	for _, role := range a.Roles {
		if !slices.Contains(known, role) {
			c.Fail(a.At("roles"), "no caller has the role %q.%s", role, suggest.Hint(role, known))
		}
	}
	switch {
	case a.Public && len(a.Roles) > 0:
		c.Fail(a.At("public"), "%s has both `public` and `roles`, and can have only one of them.", a.Label())
	case len(c.Callers) > 0 && a.TakesRequests() && !a.Public && !a.Has("roles"):
		c.Fail(a.Source, "%s needs `roles`, or `public: true`, because the config has callers.", a.Label())
	}
}

// Admits reports whether the caller, nil if there was none, may start the agent.
func (c *Config) Admits(a *Agent, caller *Caller) bool {
	return len(c.Callers) == 0 || a.Public || caller.HasRole(a.Roles...)
}
