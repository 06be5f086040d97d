// Package admin is what operators do with a hub: list and show jobs, requeue and remove them, and pause queues.
package admin

import (
	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/hub/store"
)

// Admin operates one hub. It is safe for concurrent use, and holds nothing that matters.
type Admin struct {
	config  *config.Live
	store   *store.Store
	unheard unheard
}

// New makes an Admin.
func New(live *config.Live, s *store.Store) *Admin { return &Admin{config: live, store: s} }
