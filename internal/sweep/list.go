package sweep

import (
	"strconv"

	"assay/internal/digest"
	"assay/internal/engine"
	"assay/internal/store"
)

// Recorded gives the definition of each of a workspace's sweeps, by id.
func Recorded(records *store.Space) (map[string]Definition, error) {
	texts, err := records.DocumentsStarting(`{"experiment":`)
	all := map[string]Definition{}
	for _, text := range texts {
		id := idPrefix + digest.Bytes(text).String()[:8]
		if definition, err := Find(records, id); err == nil { // another kind of document is not kept under its id
			all[id] = definition
		}
	}
	return all, err
}

// LastTrials gives the trials that had a run when a sweep last ended, and the id of the winner's run.
func LastTrials(in *engine.Engine, id string) (trials []*Trial, best string, _ error) {
	var runs map[string]string
	if _, err := in.Records.Recall(runsKey(id), &runs); err != nil {
		return nil, "", err
	}
	for number := 1; number <= MostTrials; number++ {
		if runID := runs[strconv.Itoa(number)]; runID == "" {
			continue
		} else if run, err := in.FindRun(runID); err == nil { // its record may have been collected
			trials = append(trials, &Trial{Number: number, Status: run.Status, Run: run, Results: run.Results})
		}
	}
	return trials, runs["best"], nil
}
