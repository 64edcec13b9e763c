package search

import (
	"context"
	"fmt"

	"assay/internal/platform/account"
	"assay/internal/platform/records"
	"assay/internal/platform/run"
)

// A statement gathers the arguments of some SQL.
type statement struct{ args []any }

func (st *statement) bind(value any) string {
	st.args = append(st.args, value)
	return fmt.Sprintf("$%d", len(st.args))
}

// A source is a query of one column, run.
type source func(*statement) string

// facts selects the runs with a fact that meets the condition. For != they are those to leave out.
func (c condition) facts(st *statement) string {
	query, operator := `SELECT f.run FROM facts f WHERE f.name = `+st.bind(c.field), c.operator
	if operator == "!=" {
		operator = "="
	}
	if _, isText := c.value.(string); !isText {
		return query + ` AND f.number IS NOT NULL AND f.number ` + operator + ` ` + st.bind(c.value)
	} else if operator == "~" {
		return query + ` AND replace(lower(f.text), lower(` + st.bind(c.value) + `), '') <> lower(f.text)`
	}
	return query + ` AND f.number IS NULL AND f.text = ` + st.bind(c.value)
}

// filter is the SQL for the findings r that the caller may see and that meet the conditions.
func filter(caller *account.User, conditions []condition) (*statement, string) {
	st, where := &statement{[]any{caller.Name, caller.Admin}}, ""
	for _, c := range conditions {
		if c.operator == "!=" {
			where += "NOT "
		}
		where += `EXISTS (` + c.facts(st) + ` AND f.run = r.run) AND `
	}
	return st, where + run.Visible
}

// With no more candidates than this it is quicker to sort them all than to walk an index until a page is full.
const fewRuns = 500

// narrowest gives a source of few runs that holds all that can match, or nil.
func (s Searches) narrowest(ctx context.Context, caller *account.User, conditions []condition) (best source, _ error) {
	sources := []source{func(st *statement) string {
		me := st.bind(caller.Name)
		return `SELECT run FROM findings WHERE owner = ` + me + ` UNION ALL SELECT f.run FROM shares h CROSS JOIN findings f
			WHERE f.experiment = h.object AND h.principal IN (SELECT principal FROM principals WHERE member = ` + me + `)`
	}}
	for _, c := range conditions {
		if c.operator != "!=" && c.operator != "~" {
			sources = append(sources, c.facts)
		}
	}
	least := fewRuns
	for _, each := range sources {
		st := &statement{}
		query := fmt.Sprintf(`SELECT count(*) FROM (%s LIMIT %d) some_runs`, each(st), least)
		if count, err := records.Value[int](ctx, s.DB, query, st.args...); err != nil {
			return nil, err
		} else if count < least {
			best, least = each, count
		}
	}
	return best, nil
}

// The tiers of an order, which follow each other in both directions.
const (
	numbers = iota
	texts
	missing
)

// A place is where a run stands in an order. The caller is given the last as a cursor; it holds nothing that was not shown.
type place struct {
	Tier   int     `json:"t"`
	Number float64 `json:"n,omitempty"`
	Text   string  `json:"s,omitempty"`
	Run    string  `json:"r"`
}

type ordering struct {
	field   string // "": newest first
	falling bool
}

// tier writes the query for the runs of after's tier that follow it. CROSS JOIN fixes SQLite's order of loops.
func (o ordering) tier(st *statement, where string, few source, after place) string {
	from := `findings r`
	if few != nil {
		from, where = `(SELECT DISTINCT run FROM (`+few(st)+`) few) d CROSS JOIN findings r`, `r.run = d.run AND `+where
	}
	if after.Tier == missing {
		beyond, direction := "<", " DESC"
		if o.field != "" {
			beyond, direction = ">", ""
			where = `NOT EXISTS (SELECT 1 FROM facts s WHERE s.run = r.run AND s.name = ` + st.bind(o.field) + `) AND ` + where
		}
		if after.Run != "" {
			where = `r.run ` + beyond + ` ` + st.bind(after.Run) + ` AND ` + where
		}
		return `SELECT r.run, r.summary, 0, '' FROM ` + from + ` WHERE ` + where + ` ORDER BY r.run` + direction
	}
	if few != nil {
		from += ` CROSS JOIN facts s`
	} else {
		from = `facts s CROSS JOIN ` + from
	}
	key, kind, last := `s.number`, `s.number IS NOT NULL`, any(after.Number)
	if after.Tier == texts {
		key, kind, last = `s.text`, `s.number IS NULL`, after.Text
	}
	beyond, direction := ">", ""
	if o.falling {
		beyond, direction = "<", " DESC"
	}
	if after.Run != "" {
		kind += fmt.Sprintf(` AND %[1]s %[2]s= %[3]s AND (%[1]s %[2]s %[3]s OR s.run > %[4]s)`, key, beyond, st.bind(last), st.bind(after.Run))
	}
	return `SELECT r.run, r.summary, COALESCE(s.number, 0), s.text FROM ` + from + ` WHERE s.name = ` + st.bind(o.field) + ` AND ` + kind +
		` AND s.run = r.run AND ` + where + ` ORDER BY ` + key + direction + `, s.run`
}
