# Functions that only look non-deterministic: they use pools and caches, which don't affect their results.
decls:
  github.com/undercover/undercover/internal/job.Marshal: false
  github.com/undercover/undercover/internal/job.Pack: false
  github.com/undercover/undercover/internal/job.PackFor: false
  github.com/undercover/undercover/internal/job.Unpack: false
  github.com/undercover/undercover/internal/job.FromPlain: false
  github.com/undercover/undercover/internal/job.Digest: false
  # These range over a map, and then sort.
  (*github.com/undercover/undercover/internal/turns.Table).laneNames: false
  (*github.com/undercover/undercover/internal/turns.Table).longLanes: false
  (*github.com/undercover/undercover/internal/turns.Table).oldestHolders: false
