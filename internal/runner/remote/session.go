package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"path/filepath"
	"sync"
	"time"

	"assay/internal/fault"
	"assay/internal/runner"
	"assay/internal/runner/frame"
)

const (
	// A shard that so many hosts have died of may be the cause.
	mostLosses = 10
	// A session that gets no shard for so long gives up its seat. Its caller may be waiting for one that has none.
	longestIdle = 2 * time.Second
	// The longest pause before work that gave way for memory tries again.
	longestPause = 30 * time.Second
)

// checkpointName is what a host fetches for a shard's last commit.
const checkpointName = "checkpoint"

var (
	errUnfit   = errors.New("the worker cannot do this task")
	errCrowded = errors.New("the worker's memory is full")
)

// A session is the server's side. It moves to another host whenever it loses one or must give way.
type session struct {
	executor *Executor
	task     *runner.Task
	idle     *time.Timer

	mutex  sync.Mutex // keeps rest and the caller apart
	usage  runner.Usage
	breach error // the first that a host told of when the session left it

	seat   *seat // nil between hosts
	stream net.Conn
	*link
	offered    map[string]string // the paths that the host may fetch, by name
	checkpoint string
}

// treesOf lists the files and folders that a task's code needs.
func treesOf(task *runner.Task) []string {
	trees := []string{task.Source.Root}
	if task.Source.Environment != "" {
		trees = append(trees, filepath.Dir(task.Source.Environment))
	}
	for _, path := range task.Paths {
		trees = append(trees, path)
	}
	return trees
}

// persist does something on a host, and again on another if that one is lost.
func (s *session) persist(ctx context.Context, do func() error) (err error) {
	for losses, pause := 0, time.Second; ; {
		if err = s.attach(ctx); err == nil {
			err = do()
		}
		if _, crashed := errors.AsType[*runner.Crash](err); err == nil || crashed || s.seat == nil {
			return err
		}
		name := s.seat.host.name
		switch s.detach(); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errUnfit):
		case errors.Is(err, errCrowded): // the earliest work there never gives way, so this ends
			s.executor.tell(fmt.Sprintf("the memory of the worker %s is full, so this run waits and then uses fewer cores there", name))
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-time.After(pause):
				pause = min(2*pause, longestPause)
			}
		case !errors.Is(err, errGone):
			return err
		case losses == mostLosses:
			return fault.From(fmt.Errorf("%d workers in a row could not finish a shard: %w", losses+1, err))
		default:
			s.executor.tell(fmt.Sprintf("the worker %s was lost, and its unfinished items go to another", name))
			losses++
		}
	}
}

func (s *session) attach(ctx context.Context) (err error) {
	if s.seat != nil {
		return nil
	} else if s.seat, err = s.executor.sit(ctx, s.executor.needOf(s.task), s.task.Needs.Time); err != nil {
		return err
	} else if sending := s.executor.Sending; sending != nil {
		if err := sending(s.seat.host.name); err != nil {
			return err
		}
	}
	stream, err := s.seat.host.streams.Open()
	if err != nil {
		return gone(err)
	}
	s.stream, s.link, s.offered = stream, newLink(stream, stream), map[string]string{}
	for _, path := range treesOf(s.task) {
		s.offered[path] = path
	}
	task := *s.task
	task.Threads = min(s.seat.need.threads, s.seat.host.Cores)
	_, _, err = s.ask(ctx, &message{Open: &opening{s.executor.tenant, &task, s.executor.Software, s.executor.Database != ""}})
	if crash, crashed := errors.AsType[*runner.Crash](err); crashed {
		return fault.New(fault.Failed, "%s while loading the code", crash.Error()).WithDetail(crash.Log)
	}
	return err
}

func (s *session) detach() {
	if s.stream != nil {
		_ = s.stream.Close()
	}
	s.seat.leave()
	s.seat, s.stream = nil, nil
}

// ask sends a request, and serves the host until it answers.
func (s *session) ask(ctx context.Context, request *message, buffers ...[]byte) (said *message, _ [][]byte, err error) {
	stream := s.stream
	defer context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })()
	for err = s.send(request, buffers...); err == nil; {
		switch said, buffers, err = s.receive(); {
		case err != nil || s.overhear(said):
		case said.Fetch != "" && s.offered[said.Fetch] != "":
			err = s.sendTree(s.offered[said.Fetch])
		case said.Commit && s.checkpoint != "":
			err = runner.ReceiveCommit(s.checkpoint, func(folder string) (string, error) {
				got, err := s.receiveTree(folder, cmp.Or(s.task.Needs.Scratch, math.MaxInt64/2)+1<<20, s.overhear)
				return got.path, err
			})
		default:
			return said, buffers, s.refusal(said)
		}
	}
	return nil, nil, err
}

// overhear passes on a message that only tells what the code printed or drew.
func (s *session) overhear(said *message) bool {
	if said.Line != nil && s.task.Print != nil {
		s.task.Print(runner.Printable(*said.Line))
	} else if said.Point != nil && s.task.Log != nil {
		s.task.Log(said.Point)
	}
	return said.Line != nil || said.Point != nil
}

// refusal gives an answer's error, and remembers what it tells about the host.
func (s *session) refusal(said *message) error {
	e, h := s.executor, s.seat.host
	switch {
	case said.Unfit != "":
		e.pool.change(func() { e.unfit[h] = runner.Printable(said.Unfit) })
		return errUnfit
	case said.Crowded:
		e.pool.change(func() { e.most[h] = max(1, e.seats[h]-1) })
		return errors.Join(errCrowded, said.Error.Unpack())
	}
	return said.Error.Unpack()
}

// Call implements runner.Session.
func (s *session) Call(ctx context.Context, shard *runner.Shard) (reply *runner.Reply, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.idle.Stop()
	defer s.idle.Reset(longestIdle)
	if s.seat != nil && s.seat.wanted() {
		s.leave()
	}
	if s.breach != nil {
		return nil, s.breach
	}
	err = s.persist(ctx, func() error {
		head, buffers, _ := shard.Pack(func(spool string) (string, error) {
			s.offered[filepath.Base(spool)] = spool
			return filepath.Base(spool), nil
		})
		if s.checkpoint = shard.Checkpoint; s.checkpoint != "" {
			if head.Checkpoint, s.offered[checkpointName] = "new", runner.LastCommit(s.checkpoint); s.offered[checkpointName] != "" {
				head.Checkpoint = checkpointName
			}
		}
		said, buffers, err := s.ask(ctx, &message{Shard: head}, buffers...)
		if err != nil {
			return err
		} else if said.Reply == nil {
			return gone(frame.ErrMalformed)
		}
		s.executor.pool.Shards.Add(1)
		reply, err = said.Reply.Unpack(s.task.Output, shard.Count, buffers)
		return gone(err)
	})
	return reply, err
}

// Close implements runner.Session.
func (s *session) Close() (runner.Usage, error) {
	s.idle.Stop()
	s.rest()
	return s.usage, s.breach
}

func (s *session) rest() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.seat != nil {
		s.leave()
	}
}

func (s *session) leave() {
	defer s.detach()
	s.spareBuffers() // the caller may still read its last reply
	said, _, err := s.ask(context.Background(), &message{Close: true})
	if !errors.Is(err, errGone) && !errors.Is(err, errCrowded) && !errors.Is(err, errUnfit) { // all that it computed has arrived
		s.breach = err
	}
	if said != nil && said.Usage != nil {
		s.usage.Add(*said.Usage)
	}
}
