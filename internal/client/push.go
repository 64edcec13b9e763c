package client

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/platform"
	"assay/internal/platform/catalogue"
	"assay/internal/spec"
)

// Links can make a folder endless.
const deepestFolder = 32

// A gathering collects files below one folder.
type gathering struct {
	folder fs.FS
	files  catalogue.Files
	size   int64
	err    error
}

// read gives nil for what is not a file.
func (g *gathering) read(name string) []byte {
	info, err := fs.Stat(g.folder, name)
	if known := g.files[name]; known != nil || err != nil || !info.Mode().IsRegular() || g.err != nil {
		return known
	}
	if g.size += info.Size(); g.size > catalogue.MostBytes {
		g.err = fault.New(fault.Invalid, "with %s the files pass the limit of %d MiB", name, catalogue.MostBytes>>20)
		return nil
	}
	content, err := fs.ReadFile(g.folder, name)
	if err != nil {
		g.err = fault.New(fault.Invalid, "cannot read %s: %w", name, err)
	}
	g.files[name] = append([]byte{}, content...)
	return g.files[name]
}

// readAll takes a file or a folder, without what is hidden inside it. It follows links, as a local run does.
func (g *gathering) readAll(name string, depth int) {
	if info, err := fs.Stat(g.folder, name); err != nil || !info.IsDir() {
		g.read(name)
		return
	}
	entries, err := fs.ReadDir(g.folder, name)
	if err != nil {
		g.err = cmp.Or[error](g.err, fault.New(fault.Invalid, "cannot read %s: %w", name, err))
	} else if depth == deepestFolder {
		g.err = cmp.Or[error](g.err, fault.New(fault.Invalid, "%s is nested more than %d folders deep", name, deepestFolder))
	}
	for _, entry := range entries {
		if g.err == nil && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "__pycache__" {
			g.readAll(path.Join(name, entry.Name()), depth+1)
		}
	}
}

// Gather makes the upload for a file. For an experiment that is its toolchain and formats, its code with the local modules
// that this imports, its environments, its declared files, and any file that a parameter's text names.
// Its database is never sent. The experiment is nil for another kind.
func (c *Client) Gather(ctx context.Context, kind catalogue.Kind, file string, settings []string) (*catalogue.Upload, *spec.Experiment, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, nil, err
	}
	main, g := filepath.Base(file), &gathering{folder: os.DirFS(filepath.Dir(file)), files: catalogue.Files{}}
	upload := &catalogue.Upload{Kind: kind, Name: catalogue.NameOf(main), Content: catalogue.Content{Main: main, Files: g.files, Settings: settings}}
	if g.read(main) == nil {
		return nil, nil, cmp.Or[error](g.err, fault.New(fault.Invalid, "%s does not exist", file))
	} else if kind == catalogue.Algorithm || kind == catalogue.Library {
		catalogue.Reach(main, g.read)
	}
	if kind != catalogue.Experiment {
		return upload, nil, g.err
	} else if upload.Name == "experiment" {
		upload.Name = catalogue.NameOf(filepath.Dir(file) + ".")
	}
	experiment, err := spec.Upload{File: main, Text: g.files[main], Toolchain: func(name string) ([]byte, error) {
		if text := g.read(name); text != nil {
			return text, nil
		}
		return c.mainText(ctx, catalogue.Toolchain, name)
	}}.Read()
	if err != nil {
		return nil, nil, err
	}
	for _, formats := range experiment.FormatFiles {
		g.read(formats.Value)
	}
	blocks, err := catalogue.Alternatives(experiment, settings)
	for _, block := range blocks {
		catalogue.Reach(block.Algorithm.File, g.read)
		g.read(block.Environment.Value)
		for _, declared := range block.Files {
			g.readAll(declared.Value, 0)
		}
		for _, param := range slices.Concat(block.Params, experiment.Defaults) {
			if name, text := param.Value.(string); text && name != "." && filepath.IsLocal(name) {
				g.readAll(path.Clean(name), 0)
			}
		}
	}
	return upload, experiment, cmp.Or(err, g.err)
}

func (c *Client) mainText(ctx context.Context, kind catalogue.Kind, name string) ([]byte, error) {
	ref, err := catalogue.ParseRef(kind, name)
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s does not exist", name)
	}
	source, err := Get[platform.Source](ctx, c, PathOf(ref)+"/files")
	return source.Files[source.Main], err
}

// Push saves an upload. A database that is not "" replaces the one that an experiment's text names.
func (c *Client) Push(ctx context.Context, upload catalogue.Upload, database string) (*catalogue.Object, error) {
	if database != "" {
		uses := map[string]string{catalogue.DatabaseAlias: database}
		maps.Copy(uses, upload.Uses)
		upload.Uses = uses
	}
	return Post[catalogue.Object](ctx, c, "/objects", upload)
}
