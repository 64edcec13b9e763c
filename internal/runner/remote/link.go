// Package remote has other hosts compute shards.
//
// A worker host dials a server and offers its cores. The server opens a stream for each session, over which
// it sends a task and then shards. The host fetches the code and spools that it lacks, and gives back values.
// It never sees a key, an id or the catalogue. Only the stream that carried a shard can answer it, so a host
// that was given up for lost has no way to deliver a late result.
package remote

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"assay/internal/runner"
	"assay/internal/runner/frame"
)

// Protocol names the messages below. Both sides must speak the same.
const Protocol = "assay-worker/1"

const (
	pingEvery = 2 * time.Second
	// Silence is how long the other side may take to answer a ping before it counts as lost.
	Silence   = 10 * time.Second
	mostFrame = 16 << 30
	// All streams' pieces stand in one line with the pings, which must pass within Silence on a slow network too.
	pieceBytes = 64 << 10
)

var errGone = errors.New("the connection was lost")

// Offer is what a worker host announces.
type Offer struct {
	Queues       []string `json:"queues"`
	Cores        int      `json:"cores"`
	Memory       int64    `json:"memory" doc:"Bytes."`
	GPUs         int      `json:"gpus"`
	Environments []string `json:"environments" doc:"Those that it runs beside its own Python: OWNER/NAME/VERSION, or * for all."`
	Databases    []string `json:"databases" doc:"The sequestered ones that it holds values of, where their owners allow."`
}

// A message is the header of a frame.
type message struct {
	// From the server.
	Open    *opening          `json:"open,omitempty"`
	Shard   *runner.ShardHead `json:"shard,omitempty"`
	Close   bool              `json:"close,omitempty"`
	Dismiss string            `json:"dismiss,omitempty"` // a tenant, whose processes end

	// From the host, before its answer. A tree follows Commit, and answers Fetch.
	Fetch  string             `json:"fetch,omitempty"`
	Commit bool               `json:"commit,omitempty"`
	Line   *string            `json:"line,omitempty"`
	Point  map[string]float64 `json:"point,omitempty"`

	// Its answer.
	Reply   *runner.ReplyHead   `json:"reply,omitempty"`
	Usage   *runner.Usage       `json:"usage,omitempty"`
	Error   *runner.PackedError `json:"error,omitempty"`
	Unfit   string              `json:"unfit,omitempty"`   // why it cannot do this task at all
	Crowded bool                `json:"crowded,omitempty"` // the error may come from the host's memory being full

	// A tree is parts of an archive, and then their digest.
	Part bool   `json:"part,omitempty"`
	Sum  string `json:"sum,omitempty"`
}

// An opening starts a session. The task's paths are the server's.
type opening struct {
	Tenant   string       `json:"tenant"` // only one tenant's sessions share processes
	Task     *runner.Task `json:"task"`
	Software string       `json:"software"`
	Private  bool         `json:"private"` // nothing may stay in the cache
}

// A link is one session's stream.
type link struct {
	sending sync.Mutex
	to      *bufio.Writer
	in      *bufio.Reader
	from    *frame.Reader
}

func newLink(r io.Reader, w io.Writer) *link {
	l := &link{to: bufio.NewWriterSize(inPieces{w}, pieceBytes), in: bufio.NewReaderSize(r, pieceBytes)}
	l.spareBuffers()
	return l
}

// spareBuffers keeps those of the last message valid for good.
func (l *link) spareBuffers() { l.from = frame.NewReader(l.in, mostFrame) }

type inPieces struct{ io.Writer }

func (w inPieces) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var count int
		count, err = w.Writer.Write(data[written:min(written+pieceBytes, len(data))])
		written += count
	}
	return written, err
}

func (l *link) send(m *message, buffers ...[]byte) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	return gone(frame.Write(l.to, m, buffers...))
}

func (l *link) receive() (*message, [][]byte, error) {
	m := &message{}
	buffers, err := l.from.Read(m)
	return m, buffers, gone(err)
}

func gone(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", errGone, err.Error())
}

func multiplexing() *yamux.Config {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval, config.ConnectionWriteTimeout, config.MaxStreamWindowSize, config.LogOutput = pingEvery, Silence, 8<<20, io.Discard
	return config
}
