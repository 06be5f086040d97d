package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

var powerSeed = flag.Uint64("power-seed", 1, "the seed of the power cuts")

const powerConfig = receiverConfig + `
agents:
  free: {steps: [{call: out}, {call: out}]}
  keyed: {id: "${ input.n }", steps: [{call: out}]}
  ordered: {order_by: "${ input.n % 7 }", steps: [{call: out}]}
`

// missingAfter opens the folder that a power cut leaves, and returns the acknowledged jobs that it lacks.
func missingAfter(t *testing.T, log *hubtest.DiskLog, cut hubtest.PowerCut, receiver *hubtest.Receiver) (missing []string) {
	hub := hubtest.New(t, powerConfig, "RECEIVER", receiver.URL)
	acknowledged := log.Cut(hub, cut)
	require.NotEmpty(t, acknowledged)
	hub.Serve()
	for _, id := range acknowledged {
		if hub.Operate(http.MethodGet, "/jobs/"+id, "").Status != http.StatusOK {
			missing = append(missing, id)
		}
	}
	hub.Await(hub.Send("free", ""), job.Done)
	return missing
}

func TestPowerCutsLoseNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.New(t, powerConfig, "RECEIVER", receiver.URL)
	log := hub.ServeLogged()
	// Enough for the write-ahead log to be moved into the database, and begun again, several times.
	var senders sync.WaitGroup
	for sender := range 12 {
		senders.Go(func() {
			for n := range 40 {
				agent := []string{"free", "keyed", "ordered"}[sender%3]
				_, _ = hubtest.Do(http.MethodPost, hub.Events+"/events/"+agent, fmt.Sprintf(`{"n":%d}`, sender*100+n)) // only acknowledgments count
			}
		})
	}
	senders.Wait()
	hub.Kill()
	moments := log.Acknowledgments()
	require.Greater(t, len(moments), 400)

	chance := rand.New(rand.NewPCG(*powerSeed, 0))
	for n := range hubtest.Scale(8, 200) {
		// Just after an acknowledgment is the worst moment for it, and any other may be in the middle of a commit.
		cut := hubtest.PowerCut{Moment: moments[chance.IntN(len(moments))]}
		if n%2 == 1 {
			cut.Moment = moments[0] + chance.IntN(moments[len(moments)-1]-moments[0])
		}
		if n%4 >= 2 {
			cut.Lucky = func() bool { return chance.IntN(4) > 0 }
		}
		t.Run(fmt.Sprint("at ", cut.Moment), func(t *testing.T) { require.Empty(t, missingAfter(t, log, cut, receiver)) })
	}
	t.Run("without the hub's syncs, jobs are missed", func(t *testing.T) {
		require.NotEmpty(t, missingAfter(t, log, hubtest.PowerCut{Moment: moments[0], Ignored: "fdatasync"}, receiver))
	})
}

func TestAFailedSyncStopsTheHubBeforeItAcknowledges(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.New(t, powerConfig, "RECEIVER", receiver.URL)
	// strace counts for each thread, and no thread syncs this often while the hub starts.
	log := hub.ServeLogged("-e", "inject=fdatasync:error=EIO:when=100")
	for n, began := 0, time.Now(); !strings.Contains(hub.Output.String(), "the disk failed"); n++ {
		_, _ = hubtest.Do(http.MethodPost, hub.Events+"/events/keyed", fmt.Sprintf(`{"n":%d}`, n)) // the log has the answers
		require.Less(t, time.Since(began), hubtest.Patience, "the hub goes on")
	}
	hub.AwaitExit(t)
	require.Equal(t, 1, hub.Cmd.ProcessState.ExitCode())
	require.Regexp(t, `the disk failed.*input/output error`, hub.Output.String())
	moments := log.Acknowledgments()
	require.Empty(t, missingAfter(t, log, hubtest.PowerCut{Moment: moments[len(moments)-1]}, receiver))
}
