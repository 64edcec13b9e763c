package notebook

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"assay/internal/digest"
	"assay/internal/engine"
	"assay/internal/engine/compute"
	"assay/internal/engine/data"
	"assay/internal/engine/descent"
	"assay/internal/engine/graph"
	"assay/internal/engine/ledger"
	"assay/internal/engine/recipe"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/runner"
	"assay/internal/spec"
	"assay/internal/store"
)

// Choices are all that decides a value's meaning, beside its definition and the items.
type Choices struct {
	Params  json.RawMessage         `json:"params,omitempty"`
	Models  map[string]*ModelChoice `json:"models,omitempty"`
	Seed    int64                   `json:"seed,omitempty"`
	Dry     bool                    `json:"dry,omitempty"`
	Exact   bool                    `json:"exact,omitempty"` // take no augmented model
	Workers int                     `json:"workers,omitempty"`
}

// A view is the graph of all definitions under some choices, with one value of it planned. It is kept
// between requests while nothing changes, so that asking again finds the values at once.
type view struct {
	*engine.Plan
	session *Session
	Choices
	table, name string

	tables    map[string]*graph.Table
	databases map[string]*data.Database
	builtIn   map[*Definition]*recipe.Algorithm
	tableLock sync.Mutex // tables make their indexes on first use
	library   *recipe.Library
	scope     graph.Scope
	wire      spec.Wire
	ref       graph.Reference

	// A view that depends on files is not kept, since they can change at any time.
	volatile  bool
	readFiles atomic.Bool
	forks     *forks
	used      bool // its recipes are recorded
	told      bool // the caller knows which definitions it uses
}

func (s *Session) emptyView(table, name string, choices Choices) *view {
	return &view{
		Plan: &engine.Plan{Manual: map[string]*ledger.Manual{}, Put: map[string]*ledger.Table{}}, session: s, Choices: choices, table: table, name: name,
		tables: map[string]*graph.Table{}, databases: map[string]*data.Database{}, builtIn: map[*Definition]*recipe.Algorithm{},
	}
}

// newView plans a table's value, or nothing if name is "". pairs has ids, two by two.
func (s *Session) newView(table, name string, choices Choices, space *store.Space, pairs []string) (*view, error) {
	v := s.emptyView(table, name, choices)
	v.library = &recipe.Library{Space: space, Executor: v.executor(), World: &compute.World{Space: s.Space}, Folder: s.folder}
	setup := graph.Setup{Library: v.library, Machine: s.Machine, Emit: s.tell, Seed: choices.Seed, Dry: choices.Dry}
	for _, name := range slices.Sorted(maps.Keys(s.roots)) {
		if err := v.addTable(name, s.roots[name]); err != nil {
			return nil, err
		}
		setup.Tables = append(setup.Tables, v.tables[name])
	}
	v.addReferences()
	v.Graph = graph.New(s.ctx, setup)
	for _, step := range []func() error{func() error { return v.addPairs(pairs) }, v.addBlocks, v.resolve} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (v *view) positions(table string, ids []string) ([]int32, error) {
	if t := v.session.roots[table].table; t != nil {
		return t.Positions(ids)
	}
	return engine.Positions(v.tables[table].Domain, ids)
}

func pairsOf(table string) string { return "pairs of " + table }

// addPairs gives each table a set of pairs. Only that of the view's own has any: ids, two by two.
func (v *view) addPairs(ids []string) error {
	positions, err := v.positions(v.table, ids)
	var sides [2][]int32
	for i, position := range positions {
		sides[i%2] = append(sides[i%2], position)
	}
	for name, table := range v.tables {
		own, facts := [2][]int32{}, ""
		if name == v.table {
			own, facts = sides, digest.Content(digest.Of(ids...)).String()
		}
		v.Add(pairsOf(name), descent.NewPairs(name, pairsOf(name), [2]*descent.Domain{table.Domain, table.Domain},
			[2]string{"left", "right"}, descent.Constant(facts), func() ([2][]int32, error) { return own, nil }))
	}
	return err
}

// setOf makes the domain of some items of a table, in the table's order.
func (v *view) setOf(table string, ids []string) (*descent.Domain, error) {
	positions, err := v.positions(table, ids)
	id := digest.Content(digest.Of(slices.Compact(slices.Sorted(slices.Values(ids)))...)).String()
	return descent.NewSet(table+id, table, v.tables[table].Domain, descent.Constant(""),
		func() ([]int32, error) { return graph.Distinct(positions), nil }), err
}

func (v *view) addBlocks() error {
	chosen := map[string]*ModelChoice{}
	for name, choice := range v.Models {
		block, _ := v.locate(name, sought{table: v.table})
		if chosen[block] = choice; v.session.definitions[block] == nil {
			return fault.New(fault.Invalid, "in models: there is no derived value %q", name).Suggesting(name, v.session.names(v.table))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(v.session.definitions)) {
		d := v.session.definitions[key]
		if chosen[key] == nil {
			chosen[key] = d.Default
		}
		if !d.isValue() {
			continue
		}
		block, err := v.blockOf(d, chosen[key])
		if err != nil {
			return err
		}
		v.Blocks = append(v.Blocks, block)
	}
	return nil
}

func (v *view) signatureOf(d *Definition) *runner.Signature {
	if d.Role != Analyzer {
		return d.Signature
	}
	if v.builtIn[d] == nil {
		v.builtIn[d], _ = recipe.BuiltIn(analyzerOf(d)) // its name was checked when it was defined
	}
	return v.builtIn[d].Signature
}

func analyzerOf(d *Definition) spec.Algorithm {
	return spec.Algorithm{Text: d.text(d.Analyzer), Module: "assay", Function: strings.TrimPrefix(d.Analyzer, "assay:")}
}

func (v *view) blockOf(d *Definition, choice *ModelChoice) (*graph.Block, error) {
	if choice != nil && choice.ID != "" {
		model, err := ledger.FindModel(v.session.Space, choice.ID)
		if err != nil {
			return nil, err
		}
		return model.Block(d.text(d.block())), nil
	}
	block := &graph.Block{Block: &spec.Block{Name: d.text(d.block()), Keep: d.Keep}}
	block.Block.Algorithm, block.Algorithm = d.algorithm(v.session.folder)
	if err := v.wireInputs(block.Block, d, choice); err != nil {
		return nil, err
	}
	params, _ := recipe.FromJSON(d.Params).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(params)) {
		value, err := v.setting(d, name, params[name])
		if block.Params = append(block.Params, spec.Param{Name: d.text(name), Value: value}); err != nil {
			return nil, err
		}
	}
	switch d.Role {
	case Analyzer:
		block.Block.Algorithm, block.Algorithm = analyzerOf(d), v.builtIn[d]
	case Manual:
		return v.manualBlock(d, block.Block)
	default:
		if hook := v.hook(d.block(), Augmenter); hook != nil && !v.Exact {
			block.Supply, block.Origin = hook.augment, hook.augmentedOrigin
		}
	}
	return block, nil
}

func (v *view) wireInputs(block *spec.Block, d *Definition, choice *ModelChoice) error {
	inputs, members := slices.Clone(v.signatureOf(d).Inputs), ""
	for _, name := range slices.Sorted(maps.Keys(d.Inputs)) { // the graph refuses one that the function lacks
		if !slices.ContainsFunc(inputs, func(input runner.Input) bool { return input.Name == name }) {
			inputs = append(inputs, runner.Input{Name: name})
		}
	}
	for _, input := range inputs {
		name, explicit := d.Inputs[input.Name]
		if !explicit {
			name = input.Name
		}
		path, found := v.locate(name, sought{d.Table, d.block(), input.Type})
		if input.Optional && !explicit && (!found || d.Role == Analyzer) {
			continue
		}
		if strings.HasPrefix(path, "left.") || strings.HasPrefix(path, "right.") {
			block.Over = d.text(pairsOf(d.Table))
		} else if input.Many && choice != nil {
			members = "members of " + d.block()
			path = members + "." + path
		}
		block.Inputs = append(block.Inputs, spec.Input{Name: d.text(input.Name), From: spec.Wire{Text: d.text(name), Path: path}})
	}
	if d.By != "" {
		path, _ := v.locate(d.By, sought{table: d.Table, self: d.block()})
		block.By = &spec.Wire{Text: d.text(d.By), Path: strings.TrimPrefix(members+"."+path, ".")}
	}
	if choice == nil {
		return nil
	} else if members == "" {
		return fault.At(d.Place, "%s has no members to choose", d.Name).WithHint("only a value with an assay.Many input has")
	}
	ids := choice.Members
	if table := v.session.roots[d.Table].table; choice.Tag != "" && table != nil {
		ids = table.Tags()[choice.Tag]
	}
	set, err := v.setOf(d.Table, ids)
	v.Add(members, set)
	return err
}

func (v *view) manualBlock(d *Definition, block *spec.Block) (*graph.Block, error) {
	owner := d.Table
	if file := v.session.roots[d.Table].database; file != "" {
		if owner = engine.DatabaseName(v.session.Space, file); v.databases[d.Table].Schema.Positional {
			return nil, fault.At(d.Place, "manual values need real ids").WithHint("add `id: COLUMN` to %s", file)
		}
	}
	manual, err := ledger.OpenManual(v.session.Space, owner+"/"+d.Name)
	if err != nil {
		return nil, err
	}
	if hook := v.hook(d.block(), Adapter); hook != nil {
		manual.Adapt = hook.adapt
	}
	v.Manual[d.block()] = manual
	block.Inputs = append(block.Inputs, spec.Input{Name: d.text(ledger.ItemInput), From: spec.Wire{Text: d.text("id"), Path: d.Table + "/id"}})
	return manual.Block(block, d.Signature.Output), nil
}

func (v *view) resolve() (err error) {
	params, _ := recipe.FromJSON(v.Params).(map[string]any)
	if params, err = v.qualify(params, v.table, v.name); err != nil || v.name == "" {
		return err
	} else if len(params) > 0 {
		v.scope.Params = string(recipe.JSON(params))
	}
	path, found := v.locate(v.name, sought{table: v.table, t: format.Of(format.String)})
	if !found {
		return fault.New(fault.Invalid, "the table %s has no value %q", v.table, v.name).Suggesting(v.name, v.names())
	}
	v.wire = spec.Wire{Text: spec.Text{Value: v.name}, Path: path}
	v.ref, err = v.Resolve(v.wire, v.scope)
	return err
}

// names lists the columns and values of the view's table.
func (v *view) names() []string {
	columns := slices.DeleteFunc(format.Names(v.tables[v.table].Fields), func(name string) bool { return strings.Contains(name, "#") })
	return append(columns, v.session.names(v.table)...)
}

// lasting reports whether the view still answers rightly, as long as no table or definition changes.
func (v *view) lasting() bool {
	return !v.volatile && !v.readFiles.Load() && !v.library.World.Looked() && v.forks == nil &&
		!slices.ContainsFunc(graph.Upstream(v.ref.Node), func(n *graph.Node) bool {
			return !n.Report.Complete() || n.Report.Observed || n.Function != nil && len(n.Function.Paths) > 0
		})
}
