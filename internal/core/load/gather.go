package load

import (
	"time"
)

// Gather waits for others, where one thing can then be done for all, such as a commit. It returns once
// none is missing, none has come for a moment, or it has waited its longest.
func Gather(moment, longest time.Duration, missing func() int) {
	began := time.Now()
	for came, fewest := began, missing(); fewest > 0 && time.Since(came) < moment && time.Since(began) < longest; {
		time.Sleep(time.Millisecond)
		if now := missing(); now < fewest {
			came, fewest = time.Now(), now
		}
	}
}
