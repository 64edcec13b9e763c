package notebook

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/runner"
)

// A request's first buffer has its ids, each on a line. Any others are the values of its Columns.
type request struct {
	Op      string   `json:"op"`
	Table   string   `json:"table"`
	Name    string   `json:"name"`
	HasIDs  bool     `json:"ids"`
	Pairs   bool     `json:"pairs"`
	Choices *Choices `json:"choices"`

	Fetch    bool   `json:"fetch"`
	Uncached bool   `json:"uncached"`
	Integers bool   `json:"integers"`
	Author   string `json:"author"`
	Columns  []struct {
		Name string       `json:"name"`
		Type *format.Type `json:"format"`
		Path bool         `json:"path"`
	} `json:"columns"`
	// Options are those of the rarer operations, each of which has its own.
	Options json.RawMessage `json:"options"`

	// What has changed in the caller since its last request.
	Folder  string            `json:"folder"`
	Environ map[string]string `json:"environ"`
	Open    map[string]string `json:"open"` // tables by name, with the file of each that is a database
	Define  []*Definition     `json:"define"`

	ids     []string
	buffers [][]byte
}

func (s *Session) operation(name string) func(*request) (*reply, error) {
	if name == "get" {
		return s.get
	}
	return map[string]func(*request) (*reply, error){
		"hello": func(*request) (*reply, error) { return result(s.Store.Dir, nil) },
		"about": s.about, "ids": s.ids, "has": s.has, "put": s.put, "remove": s.remove, "tag": s.tag, "drop": s.drop, "refer": s.refer, "tables": s.listTables,
		"set": s.set, "history": s.history, "requests": s.requests,
		"needs": s.needs, "inputs": s.inputs, "provenance": s.provenance, "graph": s.draw, "audit": s.audit,
		"publish": s.publish, "models": s.models, "load": s.load, "export": s.export, "import": s.importModel,
		"usage": s.usage, "gc": s.collect, "check": s.check,
		"kind": s.kindOfFile, "experiment get": s.experimentGet, "experiment run": s.experimentRun,
	}[name]
}

// Serve answers the caller's requests until it hangs up.
func (s *Session) Serve() error {
	for s.ctx.Err() == nil {
		var r request
		buffers, err := s.caller.Receive(&r)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		answer, err := s.answer(&r, buffers)
		if err != nil {
			answer = &reply{Error: joined(err), Confused: fault.From(err).Code == fault.Platform}
		}
		if answer.Op = "reply"; s.caller.Send(answer, answer.buffers...) != nil {
			return nil //nolint:nilerr // the caller has gone, which is how a session ends
		}
	}
	return nil
}

// Refuse answers a caller's first request with the reason why there can be no session.
func Refuse(caller *runner.Peer, reason error) error {
	if _, err := caller.Receive(&request{}); err != nil {
		return reason
	}
	return caller.Send(&reply{Op: "reply", Error: joined(reason)})
}

// joined gives one fault that tells all in err.
func joined(err error) *fault.Error {
	return &fault.Error{Code: fault.From(err).Code, Message: err.Error()}
}

func (s *Session) answer(r *request, buffers [][]byte) (*reply, error) {
	s.progress.restart()
	if len(buffers) > 0 {
		if r.buffers = buffers[1:]; len(buffers[0]) > 0 {
			r.ids = strings.Split(string(buffers[0]), "\n")
		}
	}
	if r.HasIDs && r.ids == nil {
		r.ids = []string{}
	}
	if err := s.follow(r); err != nil {
		return &reply{Error: joined(err), Confused: true}, nil
	}
	if operation := s.operation(r.Op); operation != nil {
		return operation(r)
	}
	return nil, fault.New(fault.Platform, "the engine has no operation %q", r.Op).WithHint("install the `assay` command and package together")
}

// follow takes in what has changed in the caller, and in the store.
func (s *Session) follow(r *request) error {
	if r.Environ != nil { // code's observations of variables are checked against this process's
		os.Clearenv()
		for name, value := range r.Environ {
			_ = os.Setenv(name, value)
		}
	}
	if r.Folder != "" {
		s.folder = r.Folder
		clear(s.views)
	}
	for name, database := range r.Open {
		if database != "" {
			s.roots[name] = &root{database: database}
			clear(s.views)
		} else if _, err := s.Table(name); err != nil {
			return err
		}
	}
	if len(r.Define) > 0 {
		if err := s.define(r.Define); err != nil {
			return err
		}
	}
	return s.catchUp()
}

func optionsOf[T any](r *request) (options T) {
	_ = json.Unmarshal(r.Options, &options) // none is the same as the defaults
	return options
}

// items gives the request's ids, with those of a pair joined as in its label.
func (r *request) items() (items []string) {
	if !r.Pairs {
		return r.ids
	}
	for pair := range slices.Chunk(r.ids, 2) {
		items = append(items, strings.Join(pair, ","))
	}
	return items
}

// columns reads the values that came with a request.
func (r *request) columns() ([]*format.Column, error) {
	columns, buffers := make([]*format.Column, len(r.Columns)), r.buffers
	for i, declared := range r.Columns {
		count := min(format.BufferCount(declared.Type), len(buffers))
		var err error
		if columns[i], err = format.ReadColumn(declared.Type, len(r.items()), buffers[:count], format.Wide); err != nil {
			return nil, fault.New(fault.Invalid, "the values of %s: %w", declared.Name, err)
		}
		buffers = buffers[count:]
	}
	return columns, nil
}
