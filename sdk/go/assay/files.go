package assay

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

var fileSuffix = regexp.MustCompile(`(\.\w{1,5}\.(gz|bz2|xz|zst)|\.\w{1,23})$`)

var fileCodec = &codec{"file", &column{parts: []*column{runColumn(1), runColumn(1)}},
	func(from *column, i int, into reflect.Value) {
		into.SetString(placeFile("input"+string(from.parts[0].at(i)), from.parts[1].at(i)))
	},
	func(to *column, value reflect.Value) {
		data, err := os.ReadFile(value.String())
		if err != nil {
			panic(misfit("%w", err))
		}
		to.parts[0].add([]byte(fileSuffix.FindString(strings.ToLower(value.String()))))
		to.parts[1].add(data)
	}}

var (
	placeFile    func(name string, content []byte) (path string) // receives the files among the values that are being read
	foldersNamed int                                             // by all tasks, which have one root
)

func newFolderName(parent string) string {
	foldersNamed++
	return filepath.Join(parent, strconv.Itoa(foldersNamed))
}

// A lender gives out empty folders. It uses them again, since making and removing one costs more than
// a small file does. Each use has a new name, so that no kept path leads to a later item's file.
type lender struct {
	root        string
	mutex       sync.Mutex // any goroutine may read a Many
	lent, empty []string
}

func (l *lender) lend() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	folder := newFolderName(l.root)
	if last := len(l.empty) - 1; last < 0 {
		check(os.MkdirAll(folder, 0o700))
	} else {
		spare := l.empty[last]
		l.empty = l.empty[:last]
		check(os.Rename(spare, folder))
	}
	l.lent = append(l.lent, folder)
	return folder
}

func (l *lender) place(name string, content []byte) string {
	path := filepath.Join(l.lend(), name)
	check(os.WriteFile(path, content, 0o600))
	return path
}

// recall removes all that is in the folders that were lent.
func (l *lender) recall() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, folder := range l.lent {
		entries, err := os.ReadDir(folder)
		for i := 0; i < len(entries) && err == nil; i++ {
			err = os.RemoveAll(filepath.Join(folder, entries[i].Name()))
		}
		if err == nil {
			l.empty = append(l.empty, folder)
		}
	}
	l.lent = l.lent[:0]
}
