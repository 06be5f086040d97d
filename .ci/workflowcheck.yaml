# Functions that only look non-deterministic: they use pools and caches, which don't affect their results.
decls:
  github.com/undercover/undercover/internal/core/job.Marshal: false
  github.com/undercover/undercover/internal/core/job.Pack: false
  github.com/undercover/undercover/internal/core/job.PackFor: false
  github.com/undercover/undercover/internal/core/job.Unpack: false
  github.com/undercover/undercover/internal/core/job.FromPlain: false
  github.com/undercover/undercover/internal/core/job.Digest: false
  # These range over a map, and then sort.
  (*github.com/undercover/undercover/internal/core/grants.Table).laneNames: false
  (*github.com/undercover/undercover/internal/core/grants.Table).longLanes: false
  (*github.com/undercover/undercover/internal/core/grants.Table).oldestHolders: false
