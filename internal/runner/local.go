package runner

import (
	"context"
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"assay/internal/digest"
	"assay/internal/fault"
	"assay/internal/sandbox"
	"assay/internal/spec"
)

// Options configure a Local executor.
type Options struct {
	// Folder gives a private folder for workers' files. It is only called when a worker is needed.
	Folder func() (string, error)
	// Hide lists what no worker may read, such as the store.
	Hide      []string
	Cores     int // 0: all
	NoSandbox bool
	// Notice receives a line about anything slow or surprising, such as building an environment.
	// Several goroutines may call it.
	Notice func(line string)
}

// Local runs workers on this machine, and keeps them warm between tasks. Its workers serve one
// cache space.
type Local struct {
	options Options
	cores   *semaphore.Weighted
	mode    func() sandbox.Mode
	once    memo

	mutex sync.Mutex
	idle  []*worker // the least recently used first
	alive sync.WaitGroup
}

// NewLocal makes an executor. It starts nothing until it is used.
func NewLocal(options Options) *Local {
	if options.Cores == 0 {
		options.Cores = runtime.GOMAXPROCS(0)
	}
	if options.Notice == nil {
		options.Notice = func(string) {}
	}
	l := &Local{options: options, cores: semaphore.NewWeighted(int64(options.Cores)), mode: sync.OnceValue(sandbox.Detect)}
	if options.NoSandbox {
		l.mode = func() sandbox.Mode { return sandbox.None }
	}
	return l
}

// Close ends all workers. No session may be open.
func (l *Local) Close() {
	l.mutex.Lock()
	for _, w := range l.idle {
		w.stop()
	}
	l.idle = nil
	l.mutex.Unlock()
	l.alive.Wait()
}

// Identify implements Executor.
func (l *Local) Identify(ctx context.Context, source *Source) (string, error) {
	return languageOf(source).identify(ctx, l, source)
}

// Describe implements Executor.
func (l *Local) Describe(ctx context.Context, source *Source, functions []string, needs spec.Needs) (*Description, error) {
	task := &Task{Source: source, Threads: max(1, needs.Cores), Needs: needs}
	if err := l.cores.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.cores.Release(1)
	ctx, cancel := withTimeLimit(ctx, needs.Time, 0)
	defer cancel()
	w := l.start(task, false) // never a warm one, which would not see the disk as it is now
	var said answer
	err := w.await(ctx)
	if err == nil {
		_, err = w.ask(ctx, describeRequest{"describe", functions}, nil, &said, nil)
	}
	for i := 0; i < len(functions) && err == nil; i++ {
		if !complete(said.Functions[functions[i]]) {
			err = errProtocol
		}
	}
	if err != nil {
		w.stop()
		return nil, err
	}
	task.Texts = said.Texts
	w.kind = kindOf(task)
	l.rest(w)
	said.Watched = append(said.Watched, w.observed...)
	return &said.Description, nil
}

func complete(signature *Signature) bool { return signature != nil && signature.Output != nil }

// Slots implements Executor.
func (l *Local) Slots(task *Task) int {
	if task.Needs.GPUs > 0 {
		return 1
	}
	return l.options.Cores / l.width(task)
}

// width is the number of cores that one worker of a task takes. A task with GPUs takes them all,
// so that no two such tasks meet on a card.
func (l *Local) width(task *Task) int {
	if task.Needs.GPUs > 0 {
		return l.options.Cores
	}
	return min(task.Threads, l.options.Cores)
}

// Open implements Executor.
func (l *Local) Open(ctx context.Context, task *Task) (Session, error) {
	return l.open(ctx, task, false)
}

func (l *Local) open(ctx context.Context, task *Task, debug bool) (Session, error) {
	if err := l.cores.Acquire(ctx, int64(l.width(task))); err != nil {
		return nil, err
	}
	s := &session{local: l, task: task, debug: debug}
	if err := s.attach(ctx); err != nil {
		l.cores.Release(int64(l.width(task)))
		return nil, err
	}
	return s, nil
}

// kindOf is equal for tasks that one worker may serve. Workers are not shared between source files,
// since importing one can change how another behaves.
func kindOf(task *Task) digest.Key {
	text, _ := json.Marshal([]any{task.Source, task.Texts, pathsOf(task), task.Threads, limitsOf(task.Needs), task.Needs.GPUs})
	return digest.Of(string(text))
}

// take gives a warm worker for a task, or else starts one.
func (l *Local) take(task *Task, debug bool) *worker {
	kind := kindOf(task)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	best := -1
	for i, w := range l.idle {
		if w.kind == kind && (best < 0 || w.loaded()) {
			best = i
		}
	}
	if best < 0 || debug {
		return l.start(task, debug)
	}
	w := l.idle[best]
	l.idle = slices.Delete(l.idle, best, best+1)
	return w
}

func (l *Local) rest(w *worker) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.idle = append(l.idle, w); len(l.idle) > 2*l.options.Cores+2 {
		l.idle[0].stop()
		l.idle = l.idle[1:]
	}
}

func (l *Local) newFolder(prefix string) (string, error) {
	parent, err := l.options.Folder()
	if err != nil {
		return "", fault.From(err)
	}
	return os.MkdirTemp(parent, prefix)
}

// memo does each named piece of preparation once.
type memo struct{ results sync.Map }

func once[T any](m *memo, name string, prepare func() (T, error)) (T, error) {
	result, _ := m.results.LoadOrStore(name, sync.OnceValues(prepare))
	return result.(func() (T, error))()
}
