package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

var storedKeys = flag.Int("keys", 5_000_000, "keys that undercover-with-keys has stored")

// withKeys runs a hub on a data folder that has many keyed jobs. The first run makes that, and it is kept in the cache.
func (r *rig) withKeys() {
	data := tool(fmt.Sprint("keys-", *storedKeys))
	r.undercover([]string{"UNDERCOVER_DATA=" + data})
	full := filepath.Join(data, "full")
	if _, err := os.Stat(full); err == nil {
		return
	}
	const lines = 5000
	for sent := 0; sent < *storedKeys && r.err == nil && r.ctx.Err() == nil; {
		var body bytes.Buffer
		for range lines {
			fmt.Fprintf(&body, "{\"key\":%q}\n", rand.Text())
		}
		var response *http.Response
		if response, r.err = http.Post(hub+"stored", "application/x-ndjson", &body); r.err != nil {
			return
		}
		if r.err = response.Body.Close(); response.StatusCode == http.StatusAccepted {
			sent += lines
		} else if response.StatusCode != http.StatusTooManyRequests {
			r.err = errors.New(response.Status)
		}
	}
	if r.err = cmp.Or(r.err, r.ctx.Err()); r.err == nil {
		r.err = os.WriteFile(full, nil, 0o600)
	}
	time.Sleep(15 * time.Second) // for the last jobs, and their workflows' timers
}
