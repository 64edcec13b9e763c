package catalogue

import (
	"path"
	"strings"

	"assay/internal/platform/records"
)

var (
	importLine = records.Lazily(`(?m)(?:^|[;:])[ \t]*(?:from[ \t]+([\pL\pN_.]+)[ \t]+)?import[ \t]*(\([^)]*\)|(?:\\\r?\n|[^\n;#])+)`)
	comment    = records.Lazily(`#.*`)
	marked     = records.Lazily(`(?m)^@(?:\w+\.)?(?:algorithm|analyzer)\b(?s:.*?)^def ([\pL\pN_]+)`)
)

// Reach gives a Python file with the local modules that its import statements name, at any depth.
// read gives nil for a path that is no file. What this misses is not in the sandbox either, so it can
// fail an import and cannot make a result stale.
func Reach(main string, read func(path string) []byte) Files {
	files := Files{}
	var visit func(file string)
	visit = func(file string) {
		if _, seen := files[file]; seen || strings.HasPrefix(file, "../") {
			return
		}
		text := read(file)
		if text == nil {
			return
		}
		files[file] = text
		for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
			visit(folder + "/__init__.py")
		}
		for _, module := range imported(string(text)) {
			name, bases := strings.TrimLeft(module, "."), []string{".", path.Dir(main), path.Dir(file)}
			if dots := len(module) - len(name); dots > 0 {
				bases = []string{path.Join(path.Dir(file), strings.Repeat("../", dots-1))}
			}
			for _, stem := range bases {
				for part := range strings.SplitSeq(name, ".") {
					stem = path.Join(stem, part)
					visit(stem + ".py")
					visit(path.Join(stem, "__init__.py"))
				}
			}
		}
	}
	visit(main)
	return files
}

// imported takes every name after `from x import` for a possible module.
func imported(source string) (modules []string) {
	for _, match := range importLine().FindAllStringSubmatch(source, -1) {
		from := match[1]
		if strings.Trim(from, ".") != "" {
			from += "."
		}
		for name := range strings.SplitSeq(comment().ReplaceAllString(match[2], ""), ",") {
			if words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("()\\ \t\r\n", r) }); len(words) > 0 {
				modules = append(modules, from+words[0])
			}
		}
	}
	return modules
}

// Marked lists the functions that a Python file's text marks as algorithms.
func Marked(source []byte) (names []string) {
	for _, match := range marked().FindAllSubmatch(source, -1) {
		names = append(names, string(match[1]))
	}
	return names
}
