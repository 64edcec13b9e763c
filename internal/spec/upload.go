package spec

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"assay/internal/fault"
	"assay/internal/format"
)

// Upload is an experiment's text from someone who may name nothing on this machine.
type Upload struct {
	File string // its name, for messages
	Text []byte
	// Toolchain gives the text of the toolchain that the experiment names.
	Toolchain func(name string) ([]byte, error)
	// Partial allows blocks that have no algorithm yet.
	Partial bool

	owner string // whose folder its paths start from, for messages; "" is an experiment
}

// Read looks at no file and no variable. Every path stays relative and inside the experiment's folder,
// and the experiment has no Database until Attach.
func (u Upload) Read() (*Experiment, error) {
	root, err := parseYAML(u.File, u.Text)
	if err != nil {
		return nil, err
	}
	r := &reader{upload: &u}
	if e := r.experiment(root, u.File); r.err == nil {
		return e, nil
	}
	return nil, r.err
}

// DatabaseNamed gives the name that an experiment's text has for its database, or "". It checks nothing.
func DatabaseNamed(text []byte) string {
	root, err := parseYAML("", text)
	if err != nil || !root.isMapping() || root.get("database") == nil {
		return ""
	}
	return root.get("database").text
}

func (u *Upload) toolchain(name string) (*node, error) {
	text, err := u.Toolchain(name)
	if err != nil {
		return nil, err
	}
	return parseYAML(name, text)
}

// uploaded leaves DatabaseName with only a place when the database is written inline.
func (r *reader) uploaded(e *Experiment, root *node) *Experiment {
	e.uploaded, e.DatabaseName.Place = true, root.get("database").place
	if database := root.get("database"); !database.isMapping() {
		e.DatabaseName = r.text(database, "database")
	}
	e.Protocol, e.Toolchain = r.text(root.get("protocol"), "protocol"), r.existing(r.text(root.get("toolchain"), "toolchain"))
	e.Blocks = r.blocks(root)
	return e
}

func (r *reader) confined(written Text) string {
	if !filepath.IsLocal(written.Value) || strings.Contains(written.Value, "${") || strings.HasPrefix(written.Value, "~") {
		r.fail(fault.At(written.Place, "%q is not inside the %s's folder, so a server cannot have it", written.Value, cmp.Or(r.upload.owner, "experiment")).
			WithHint("move it there, and write a relative path without variables"))
	}
	return path.Clean(written.Value)
}

// refuseInstalled explains a database that is named as on a server.
func (r *reader) refuseInstalled(n *node) {
	if _, err := os.Stat(r.absolute(n.text)); n.kind == scalarNode && isName(strings.Replace(n.text, "@", "", 1)) && errors.Is(err, fs.ErrNotExist) {
		r.fail(fault.At(n.place, "%s does not exist", n.text).WithHint("name a database's file; for one that a server has, pass --remote"))
	}
}

// Attach gives an uploaded experiment its database. A protocol that is not "" replaces the file's choice.
func (e *Experiment) Attach(db *Database, protocol string) error {
	if e.Database = db; protocol == "" && e.Protocol.Value != "" {
		return e.selectProtocol(e.Protocol)
	}
	return e.SelectProtocol(protocol)
}

// CheckYAML holds a text that another reader will take to the limits on YAML, such as that on aliases.
func CheckYAML(file string, text []byte) error {
	_, err := parseYAML(file, text)
	return err
}

// CheckDatabase finds the mistakes in the text of a database that may name only what is in its own folder.
// It looks at no file, so the paths in what it gives are of no use.
func CheckDatabase(file string, text []byte) (*Database, error) {
	root, err := parseYAML(file, text)
	if err != nil {
		return nil, err
	}
	r := &reader{upload: &Upload{owner: "database"}}
	db := r.database(root, file)
	return db, r.err
}

// CheckToolchain finds the mistakes in a toolchain's text, and gives its blocks with their wiring.
func CheckToolchain(file string, text []byte) (blocks []*Block, _ error) {
	root, err := parseYAML(file, text)
	if err != nil {
		return nil, err
	}
	r := &reader{upload: &Upload{}}
	r.only(root, "a toolchain", "blocks", "description")
	for _, e := range r.entries(root.get("blocks"), "blocks") {
		blocks = append(blocks, &Block{Name: r.name(e.key, "a block")})
		r.toolchainBlock(blocks[len(blocks)-1], e.value)
	}
	if len(blocks) == 0 {
		r.fail(fault.At(root.place, "the toolchain has no blocks").WithHint("add `blocks:`"))
	}
	return blocks, r.err
}

// ReadFormats reads a text that has only `formats:`, as a database writes them.
func ReadFormats(file string, text []byte) (map[string]*format.Type, error) {
	root, err := parseYAML(file, text)
	if err != nil {
		return nil, err
	}
	r := &reader{upload: &Upload{}}
	r.only(root, "a file of formats", "formats", "description")
	named := r.formats(root.get("formats"))
	if len(named) == 0 {
		r.fail(fault.At(root.place, "the file has no formats").WithHint("add `formats: {NAME: {fields: {…}}}`"))
	}
	return named, r.err
}
