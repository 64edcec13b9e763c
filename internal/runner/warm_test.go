package runner

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
)

// Each memo leaves the parameter out. The tidy function gives its process's name.
const (
	pythonMemos = `import functools, pickle, uuid
process, memo, rng = uuid.uuid4().int % 2**50, {}, np.random.default_rng(0)

class Holder:
    pass

@assay.algorithm
def tidy(x: int, *, by: int = 1) -> int:
    pickle.dumps(Holder()), rng.random(), settings()
    import lazy
    return process

@assay.algorithm
def in_global(x: int, *, by: int = 1) -> int:
    return memo.setdefault(x, x * by)

@assay.algorithm
def in_default(x: int, *, by: int = 1) -> int:
    return remembered(x, by)

def remembered(x, by, known={}):
    return known.setdefault(x, x * by)

@assay.algorithm
def in_class(x: int, *, by: int = 1) -> int:
    Holder.by = getattr(Holder, "by", by)
    return x * Holder.by

@functools.cache
def settings():
    return {}

@assay.algorithm
def in_cache(x: int, *, by: int = 1) -> int:
    return x * settings().setdefault("by", by)

@assay.algorithm
def in_lazy_module(x: int, *, by: int = 1) -> int:
    import lazy
    return lazy.memo.setdefault(x, x * by)
`
	rMemos = `library(assay)
process <- floor(as.numeric(Sys.time()) * 1e5)
memo <- list()
set.seed(1)
take <- function(f) algorithm(f, list(x = "int64"), "int64")
tidy <- take(function(x, by = 1) process + 0 * runif(1))
in_global <- take(function(x, by = 1) if (length(memo)) memo[[1]] else memo[[1]] <<- x * by)
in_closure <- local({
  known <- new.env()
  take(function(x, by = 1) if (is.null(known$value)) known$value <- x * by else known$value)
})
first_draw <- take(function(x, by = 1) if (round(runif(1), 4) == 0.2655) x * by else 0)
`
	goOptions = `package memos
import ("time"; "assay/sdk/go/assay"; "os"; "path/filepath")
type options struct { assay.Params; By int }
func tidy(x int, p options) int {
	mark := filepath.Join(os.TempDir(), "mark")
	if info, err := os.Stat(mark); err == nil { return int(info.ModTime().UnixMicro()) }
	_, _ = os.Create(mark)
	time.Sleep(10 * time.Millisecond)
	return tidy(x, p)
}
`
	goMemo = `var memo = map[int]int{}
func in_global(x int, p options) int {
	if memo[x] == 0 { memo[x] = x * p.By }
	return memo[x]
}
`
)

// trials runs a function on the value 3 once for each setting of its parameter, one task after another.
func (p *project) trials(function string, settings ...int) (values []any) {
	p.Helper()
	task := p.task(function)
	for _, by := range settings {
		task.Params = map[string]json.RawMessage{"by": fmt.Append(nil, by)}
		values = append(values, p.run(task, p.shard(task, 3)).values...)
	}
	return values
}

func TestNoTaskGetsWhatAnotherLeftInItsProcess(t *testing.T) {
	for _, each := range []struct {
		file, text string
		functions  []string
	}{
		{"memos.py", preamble + pythonMemos, []string{"tidy", "in_global", "in_default", "in_class", "in_cache", "in_lazy_module"}},
		{"memos.R", rMemos, []string{"tidy", "in_global", "in_closure", "first_draw"}},
		{"tidy.go", goOptions, []string{"tidy"}},
		{"memos.go", goOptions + goMemo, []string{"in_global"}},
	} {
		t.Run(each.file, func(t *testing.T) {
			t.Parallel()
			p := projectOf(t, each.file, each.text, "lazy.py", "memo = {}")
			for _, function := range each.functions {
				if function == "tidy" {
					p.equal(len(slices.Compact(p.trials(function, 1, 2, 3))), "1")
				} else {
					p.equal([]any{function, p.trials(function, 1, 2)}, "["+function+" [3 6]]")
				}
			}
		})
	}
}

func TestAWarmWorkerThatDiedIsReplaced(t *testing.T) {
	p := newProject(t, "@assay.algorithm\ndef same(x: int) -> int:\n    return x")
	task := p.task("same")
	p.idle[0].process.Kill()
	p.idle[0].process.Wait()
	p.equal(p.run(task, p.shard(task, 4)), "[4]")
}
