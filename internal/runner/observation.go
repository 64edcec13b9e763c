package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"assay/internal/digest"
)

// Observation is something that code was seen to read, and the state that it was in.
type Observation struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Digest string `json:"digest"` // "" when it was absent
}

// The kinds of Observation.
const (
	ObservedFile     = "file"
	ObservedFolder   = "folder"  // the names in it
	ObservedModules  = "modules" // the names in it that can be imported
	ObservedVariable = "variable"
)

// Holds reports whether things still are as observed. hashFile digests a file, perhaps from memory.
func (o Observation) Holds(hashFile func(path string) (digest.Content, error)) bool {
	var now digest.Content
	var err error
	switch o.Kind {
	case ObservedFile:
		now, err = hashFile(o.Name)
	case ObservedFolder:
		now, err = hashFolder(o.Name)
	case ObservedModules:
		now, err = hashModules(o.Name)
	case ObservedVariable:
		value, set := os.LookupEnv(o.Name)
		if now = digest.Bytes([]byte(value)); !set {
			err = fs.ErrNotExist
		}
	default:
		return false
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return o.Digest == ""
	}
	return err == nil && o.Digest == now.String()
}

func allHold(observed []Observation) bool {
	return !slices.ContainsFunc(observed, func(o Observation) bool { return !o.Holds(hashRegular) })
}

func observeAbsent(paths []string) (observed []Observation) {
	for _, path := range paths {
		observed = append(observed, Observation{Kind: ObservedFile, Name: path})
	}
	return observed
}

func observeFolder(folder string) Observation {
	names, _ := hashFolder(folder) // an error never holds
	return Observation{Kind: ObservedFolder, Name: folder, Digest: names.String()}
}

func hashNames(folder string, counts func(fs.DirEntry) bool) (digest.Content, error) {
	entries, err := os.ReadDir(folder)
	var names []byte
	for _, entry := range entries {
		if entry.Name() != "__pycache__" && counts(entry) {
			names = append(append(names, entry.Name()...), 0)
		}
	}
	return digest.Bytes(names), err
}

func hashFolder(folder string) (digest.Content, error) {
	return hashNames(folder, func(entry fs.DirEntry) bool { return entry.Name() != ".assay" })
}

func hashModules(folder string) (digest.Content, error) {
	return hashNames(folder, func(entry fs.DirEntry) bool { return importable(folder, entry) })
}

func importable(folder string, entry fs.DirEntry) bool {
	name := entry.Name()
	suffixes := []string{".py", ".pyc", ".so", ".pth", ".zip", ".egg", ".egg-link", ".dist-info", ".egg-info"}
	if slices.Contains(suffixes, filepath.Ext(name)) {
		return true
	}
	if entry.Type().IsRegular() || !identifier(name) {
		return false
	}
	info, err := os.Stat(filepath.Join(folder, name))
	return err == nil && info.IsDir()
}

func identifier(name string) bool {
	return (name[0] < '0' || name[0] > '9') &&
		strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}
