package config

import (
	"io/fs"
	"maps"
	"os"
	"slices"
)

// Watcher loads a config, and tells when any file that it was made from has changed.
//
// It looks at the files instead of asking the system for events. That follows symbolic links, which
// Kubernetes swaps, and renames, which editors save by, and it works on network and Docker mounts.
// It isn't safe for concurrent use.
type Watcher struct {
	path string
	// read lists the files that the last load read or missed, secrets and scripts included.
	read []string
	// loaded is how the files stood at the last load, and seen at the last look.
	loaded, seen stamps
}

// NewWatcher watches the config at a path, as Load takes it.
func NewWatcher(path string) *Watcher { return &Watcher{path: path} }

// rereads bounds the loads of a config whose files keep changing.
const rereads = 5

// Load is the package's Load. It reads again if a file changed meanwhile, so that it doesn't mix two versions.
func (w *Watcher) Load() (cfg *Config, err error) {
	for range rereads {
		w.loaded = w.look()
		d := newDecoder(os.LookupEnv)
		cfg, err = d.load(w.path)
		w.read = d.config.Files
		w.seen = w.look()
		if w.seen.equal(w.loaded) {
			break
		}
	}
	return cfg, err
}

// Changed reports whether the files differ from those last loaded, and have stayed the same since
// the call before. One that is still being written doesn't count yet.
func (w *Watcher) Changed() bool {
	before := w.seen
	w.seen = w.look()
	return w.seen.equal(before) && !w.seen.equal(w.loaded)
}

func (w *Watcher) look() stamps {
	files, _ := yamlFiles(w.path) // the next load reports the error
	found := stamps{}
	for _, file := range slices.Concat(files, w.read) {
		if info, err := os.Stat(file); err == nil {
			found[file] = info
		}
	}
	return found
}

// stamps holds the files that exist, by path.
type stamps map[string]fs.FileInfo

func (s stamps) equal(other stamps) bool {
	return maps.EqualFunc(s, other, func(a, b fs.FileInfo) bool {
		return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && a.Mode() == b.Mode()
	})
}
