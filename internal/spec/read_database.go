package spec

import (
	"unicode/utf8"

	"assay/internal/fault"
)

const mostSkipped = 1 << 20

// LoadDatabase reads a database file. It checks that the files named there exist, and reads none of them.
func LoadDatabase(path string) (*Database, error) {
	return load(path, (*reader).database)
}

func (r *reader) database(n *node, path string) *Database {
	r.only(n, "a database", "table", "files", "view", "id", "header", "separator", "decimal", "encoding", "skip", "formats", "columns", "protocols", "description")
	d := &Database{Path: path, ID: r.someTexts(n.get("id"), "id"), Options: r.tableOptions(n)}
	r.source(d, n)
	d.Formats = r.formats(n.get("formats"))
	for _, e := range r.entries(n.get("columns"), "columns") {
		d.Columns = append(d.Columns, r.column(e, d.Formats))
	}
	for _, e := range r.entries(n.get("protocols"), "protocols") {
		d.Protocols = append(d.Protocols, r.protocol(e))
	}
	if sets := n.get("table"); sets.isMapping() && len(d.Protocols) == 0 {
		implied := &Protocol{Name: Text{"default", sets.place}}
		for _, e := range sets.entries {
			implied.Items = append(implied.Items, ItemSet{Name: e.key, Where: Text{`set == "` + e.key.Value + `"`, e.key.Place}})
		}
		d.Protocols = []*Protocol{implied}
	}
	return d
}

func (r *reader) source(d *Database, n *node) {
	chosen := ""
	for _, e := range r.entries(n, "a database") {
		switch key := e.key.Value; {
		case key == "table" && len(e.value.entries) > 0:
			for _, set := range e.value.entries {
				d.Tables = append(d.Tables, Table{Set: r.name(set.key, "a set").Value, Path: r.existing(r.text(set.value, "a set's table"))})
			}
		case key == "table":
			d.Tables = []Table{{Path: r.existing(r.text(e.value, key))}}
		case key == "files":
			d.Files = r.text(e.value, key)
			d.Files.Value = r.absolute(r.expand(d.Files))
		case key == "view":
			d.View = new(r.algorithm(r.text(e.value, key)))
		default:
			continue
		}
		if chosen != "" {
			r.fail(fault.At(e.key.Place, "the database has both %q and %q", chosen, e.key.Value).WithHint("keep one of table, files and view"))
		}
		chosen = e.key.Value
	}
	if chosen == "" {
		r.fail(fault.At(n.place, "the database does not say where its items are").WithHint("add one of table, files and view"))
	}
	for _, key := range []string{"header", "separator", "decimal", "encoding", "skip"} {
		if option := n.get(key); option != nil && chosen != "table" {
			r.fail(fault.At(option.place, "%q applies only to a table", key).WithHint("remove it"))
		}
	}
}

func (r *reader) tableOptions(n *node) TableOptions {
	options := TableOptions{
		Separator: r.text(n.get("separator"), "separator").Value,
		Decimal:   r.text(n.get("decimal"), "decimal").Value,
		Encoding:  r.text(n.get("encoding"), "encoding").Value,
		Skip:      int(r.integer(n.get("skip"), "skip", 0, mostSkipped)),
	}
	switch options.Separator {
	case `\t`, "tab":
		options.Separator = "\t"
	case "space":
		options.Separator = " "
	}
	if utf8.RuneCountInString(options.Separator) > 1 {
		r.fail(fault.At(n.get("separator").place, "a separator is one character, not %q", options.Separator).WithHint(`write one such as ";", tab or space`))
	}
	if d := options.Decimal; d != "" && d != "." && d != "," {
		r.fail(fault.At(n.get("decimal").place, "the decimal mark cannot be %q", d).WithHint(`write "." or ","`))
	}
	if header := n.get("header"); header != nil && header.kind == listNode {
		options.Header = new(false)
		seen := map[string]bool{}
		for _, name := range r.someTexts(header, "header") {
			if seen[name.Value] {
				r.fail(fault.At(name.Place, "the header names %q twice", name.Value).WithHint("rename one"))
			}
			seen[name.Value] = true
			options.Names = append(options.Names, name.Value)
		}
	} else if header != nil {
		options.Header = new(r.boolean(header, "header"))
	}
	return options
}
