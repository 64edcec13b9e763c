package store

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
)

const holdPrefix = "hold-"

// Hold spares some recipes' values from collection, until release is called or this process ends.
func (s *Space) Hold(recipes []Recipe) (release func(), err error) {
	text := s.Name
	for _, recipe := range recipes {
		text += "\n" + recipe.Digest.String()
	}
	for release == nil && err == nil { // a collector may take a new hold for an abandoned one
		path := filepath.Join(s.store.Dir, "locks", holdPrefix+rand.Text())
		if release, err = tryLock(path); release != nil {
			if err = os.WriteFile(path, []byte(text), 0o600); err != nil {
				release()
			}
		}
	}
	return release, err
}

// held gives, for each space in which work is under way, the recipes that it holds.
func (s *Store) held() (map[string]map[string]bool, error) {
	paths, err := os.ReadDir(filepath.Join(s.Dir, "locks"))
	spaces := map[string]map[string]bool{}
	for _, entry := range paths {
		path := filepath.Join(s.Dir, "locks", entry.Name())
		if !strings.HasPrefix(entry.Name(), holdPrefix) {
			continue
		} else if unlock, _ := tryLock(path); unlock != nil {
			unlock()
			continue
		}
		text, _ := os.ReadFile(path) // it may have been released just now
		lines := strings.Split(string(text), "\n")
		if spaces[lines[0]] == nil {
			spaces[lines[0]] = map[string]bool{}
		}
		for _, recipe := range lines[1:] {
			spaces[lines[0]][recipe] = true
		}
	}
	return spaces, err
}
