package compute

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"assay/internal/digest"
	"assay/internal/runner"
	"assay/internal/store"
)

// conditions are what code was seen to read while it computed a segment's values. They include the
// working folder, since in another one the same relative names mean other files.
type conditions struct {
	Root     string               `json:"root"`
	Observed []runner.Observation `json:"observed"`
}

func conditionsOf(root string, observed map[runner.Observation]bool) string {
	if len(observed) == 0 {
		return ""
	}
	text, _ := json.Marshal(conditions{root, slices.SortedFunc(maps.Keys(observed), func(a, b runner.Observation) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Digest, b.Digest))
	})})
	return string(text)
}

// World says whether things are as code once observed them. It looks at each thing once, so it
// serves one run.
type World struct {
	Space *store.Space
	seen  sync.Map
}

// Holds reports whether an observation is still true.
func (w *World) Holds(observation runner.Observation) bool {
	holds, known := w.seen.Load(observation)
	if !known {
		holds = observation.Holds(w.hashFile)
		w.seen.Store(observation, holds)
	}
	return holds.(bool)
}

// Looked reports whether anything has been asked about.
func (w *World) Looked() (looked bool) {
	for range w.seen.Range {
		return true
	}
	return false
}

func (w *World) hashFile(path string) (digest.Content, error) {
	files, err := w.Space.HashFiles(path, []string{path})
	if err != nil {
		return digest.Content{}, err
	}
	return files[0].Content, nil
}

// Broken gives a condition that is not met for code that works in root, or nil.
func (w *World) Broken(root, text string) *runner.Observation {
	var stored conditions
	if json.Unmarshal([]byte(text), &stored) != nil || stored.Root != root {
		return &runner.Observation{Kind: "working folder", Name: stored.Root}
	}
	for _, observation := range stored.Observed {
		if !w.Holds(observation) {
			return &observation
		}
	}
	return nil
}
