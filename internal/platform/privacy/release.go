package privacy

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"assay/internal/analyzer"
	"assay/internal/engine"
	"assay/internal/fault"
)

// Release gives the approved numbers among a run's results, rounded, up to the policy's limit.
// It holds back the blocks that no approval covers, and those whose numbers did not all fit.
func (v *Verdict) Release(results []engine.Result) (released []engine.Result, held []string) {
	left, held := v.MostResults, slices.Clone(v.uncovered)
	for _, result := range results {
		block, _, _ := strings.Cut(result.Name, "@")
		approval := v.approved[block]
		if approval == nil {
			continue
		}
		shown := &analyzer.Results{}
		for _, scalar := range result.Scalars {
			switch {
			case !approval.names(scalar.Name):
			case left > 0:
				shown.Scalars, left = append(shown.Scalars, analyzer.Scalar{Name: scalar.Name, Value: v.Round(scalar.Value)}), left-1
			case !slices.Contains(held, block):
				held = append(held, block)
			}
		}
		released = append(released, engine.Result{Name: result.Name, Results: shown})
	}
	return released, held
}

// A deviation over folds or groups is released only by its own name.
func (a *Approval) names(result string) bool {
	return slices.ContainsFunc(a.Results, func(name string) bool {
		prefix, open := strings.CutSuffix(name, "*")
		return name == result || open && strings.HasPrefix(result, prefix) && !strings.HasSuffix(result, "_sd")
	})
}

// Round gives one of few values, or nil for text and for a number that is huge or not finite.
func (p *Policy) Round(value any) any {
	var number float64
	switch value := value.(type) {
	case bool:
		return value
	case int64:
		number = float64(value)
	case float64:
		number = value
	default:
		return nil
	}
	text := strconv.FormatFloat(number, 'e', p.Decimals-1, 64)
	if math.Abs(number) < 1 {
		text = strconv.FormatFloat(number, 'f', p.Decimals, 64)
	}
	switch rounded, _ := strconv.ParseFloat(text, 64); {
	case !(math.Abs(rounded) < math.Pow10(mostDigits)):
		return nil
	case rounded == 0:
		return 0.0 // without its sign
	default:
		return rounded
	}
}

// Failure tells the first block that failed, and one of two causes.
func Failure(blocks []*engine.BlockReport) *fault.Error {
	const hint = "the database is sequestered, so the log stays on the server; try the code on open data, or ask for the log with `assay remote request`"
	for _, block := range blocks {
		if block.Stopped != nil && block.Stopped.Code == fault.Limit {
			return fault.New(fault.Limit, "block %s passed a limit", block.Name).WithHint(hint)
		} else if block.Stopped != nil || block.Failed > 0 {
			return fault.New(fault.Failed, "block %s failed", block.Name).WithHint(hint)
		}
	}
	return fault.New(fault.Failed, "the run failed").WithHint(hint)
}
