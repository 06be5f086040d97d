package hubtest

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// DiskLog is what a hub wrote to its databases, what it synced and what it acknowledged, in the
// order that the kernel saw. From it, the folder can be made that a power cut would have left.
type DiskLog struct {
	// before has the files as they were when the hub started.
	before map[string][]byte
	ops    []diskOp
	done   chan struct{}
}

// diskOp is a system call that has returned.
type diskOp struct {
	// call is pwrite64, ftruncate, fsync, fdatasync or write.
	call, file string
	data       []byte
	// offset is a write's, or the new length.
	offset int
	// began is how many had returned when this one was made. A sync covers only those.
	began  int
	failed bool
}

var databaseFiles = []string{"FORMAT", "temporal.db", "temporal.db-wal", "visibility.db", "visibility.db-wal"}

// ServeLogged starts a hub under strace, on a data folder that is all on disk. options are more of strace's.
func (h *Hub) ServeLogged(options ...string) *DiskLog {
	h.tb.Helper()
	strace := Need(h.tb, "strace")
	require.Zero(h.tb, h.Serve().Signal(os.Interrupt))
	log := &DiskLog{before: map[string][]byte{}, done: make(chan struct{})}
	for _, name := range databaseFiles {
		log.before[name], _ = os.ReadFile(filepath.Join(h.Dir, ".undercover", name)) // a clean stop leaves no log
	}
	pipe := filepath.Join(h.tb.TempDir(), "trace")
	require.NoError(h.tb, Command("", nil, "mkfifo", pipe).Run())
	go func() {
		defer close(log.done)
		if trace, err := os.Open(pipe); err == nil {
			log.read(trace)
			_ = trace.Close()
		}
	}()
	// With -D the hub stays this process's child, and so can be killed by its id.
	h.Program = slices.Concat([]string{strace, "-D", "-f", "--seccomp-bpf", "-y", "-xx", "-s", "1000000", "-o", pipe,
		"-e", "trace=pwrite64,ftruncate,fsync,fdatasync,write", "-e", "signal=none"}, options, []string{Binary(h.tb)})
	h.Serve()
	h.Program = nil
	return log
}

func (l *DiskLog) read(trace io.Reader) {
	unfinished := map[string]diskOp{}
	lines := bufio.NewScanner(trace)
	lines.Buffer(nil, 8<<20)
	for lines.Scan() {
		thread, line, _ := strings.Cut(lines.Text(), " ")
		line = strings.TrimLeft(line, " ")
		op, resumed := unfinished[thread]
		delete(unfinished, thread)
		if !resumed {
			op = parseCall(line)
			op.began = len(l.ops)
		}
		if strings.HasSuffix(line, "<unfinished ...>") {
			unfinished[thread] = op
			continue
		}
		result := line[strings.LastIndex(line, "=")+1:]
		op.failed = strings.HasPrefix(result, " -1")
		if result != " ?" && (slices.Contains(databaseFiles, op.file) || op.acknowledges()) {
			l.ops = append(l.ops, op)
		}
	}
}

// parseCall reads the start of a line such as: pwrite64(7<\x2f…>, "\x00…", 4096, 8192) = 4096.
func parseCall(line string) (op diskOp) {
	unhex := func(text string) []byte {
		data, _ := hex.DecodeString(strings.ReplaceAll(text, `\x`, "")) // a socket's name isn't in hex
		return data
	}
	op.call, line, _ = strings.Cut(line, "(")
	_, line, _ = strings.Cut(line, "<")
	path, line, _ := strings.Cut(line, ">")
	op.file = filepath.Base(string(unhex(path)))
	if parts := strings.Split(line, `"`); len(parts) == 3 {
		op.data, line = unhex(parts[1]), parts[2]
	}
	_, _ = fmt.Sscanf(line[strings.LastIndex(line, ",")+1:], "%d", &op.offset) // a sync has none
	return op
}

func (op diskOp) acknowledges() bool {
	return op.call == "write" && bytes.HasPrefix(op.data, []byte("HTTP/1.1 202"))
}

// Acknowledgments waits for the hub to end, and returns the moments just after each 202.
func (l *DiskLog) Acknowledgments() (moments []int) {
	<-l.done
	for i, op := range l.ops {
		if op.acknowledges() {
			moments = append(moments, i+1)
		}
	}
	return moments
}

// PowerCut says what is left on the disk.
type PowerCut struct {
	// Moment counts the system calls that had returned.
	Moment int
	// Lucky says, for each write that wasn't synced, whether it reached the disk all the same. It may be nil.
	Lucky func() bool
	// Ignored is a kind of sync that the disk doesn't honour.
	Ignored string
}

// Cut gives a hub that isn't running the data folder that a power cut leaves, and returns the jobs acknowledged by then.
func (l *DiskLog) Cut(h *Hub, cut PowerCut) (acknowledged []string) {
	ops := l.ops[:cut.Moment]
	for _, name := range databaseFiles {
		content, next := slices.Clone(l.before[name]), 0
		settle := func(until int, keep func() bool) {
			for ; next < until; next++ {
				if op := ops[next]; op.file == name && !op.failed && keep() {
					content = op.apply(content)
				}
			}
		}
		for _, op := range ops {
			// What a failed sync was to write is lost, even if a later one succeeds.
			if op.file == name && strings.HasSuffix(op.call, "sync") && op.call != cut.Ignored {
				settle(op.began, func() bool { return !op.failed })
			}
		}
		settle(len(ops), func() bool { return cut.Lucky != nil && cut.Lucky() })
		h.WriteFile(filepath.Join(".undercover", name), string(content))
	}
	for _, op := range ops {
		if _, body, _ := bytes.Cut(op.data, []byte("\r\n\r\n")); op.acknowledges() {
			for _, receipt := range (Response{Body: string(body)}).Jobs() {
				acknowledged = append(acknowledged, receipt.ID)
			}
		}
	}
	return acknowledged
}

func (op diskOp) apply(content []byte) []byte {
	content = append(content, make([]byte, max(0, op.offset+len(op.data)-len(content)))...)
	switch op.call {
	case "pwrite64":
		copy(content[op.offset:], op.data)
	case "ftruncate":
		return content[:op.offset]
	}
	return content
}
