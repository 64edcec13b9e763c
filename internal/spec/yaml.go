package spec

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"assay/internal/fault"
)

// Limits on one YAML file.
const (
	mostBytes  = 1 << 20
	mostKeys   = 10_000
	mostDepth  = 64
	mostValues = 1_000_000 // with aliases expanded
)

// parseYAML reads the one document in data. An empty one is a null.
func parseYAML(file string, data []byte) (root *node, err error) {
	start := fault.Place{File: file, Line: 1, Column: 1}
	if len(data) > mostBytes {
		return nil, fault.At(start, "the file is larger than 1 MiB, the limit for YAML").WithHint("keep long lists in a table or a declared file")
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || strings.ContainsRune(string(data), 0) {
		return nil, fault.At(start, "the file is not UTF-8 text").WithHint("save it as UTF-8")
	}
	source := strings.ReplaceAll(string(data), "\r\n", "\n")
	defer func() {
		// The parser is not ours, and malformed input must not end the program.
		if recover() != nil {
			root, err = nil, fault.At(start, "this is not valid YAML").WithHint("check its brackets, quotes and indentation")
		}
	}()
	tokens := lexer.Tokenize(source)
	if err := checkShape(file, tokens); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxFault(start, source, err)
	}
	builder := treeBuilder{file: file, anchors: map[string]*node{}}
	root = &node{place: start}
	for _, document := range parsed.Docs {
		if document.Body == nil || document.Body.GetToken().Type == token.DirectiveType {
			continue
		}
		if !root.isNull() {
			return nil, fault.At(placeOf(file, document.Body.GetToken()), "a second YAML document starts here").WithHint("remove the line `---` above it")
		}
		if root, err = builder.build(document.Body); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// checkShape applies the limits before parsing, whose time grows with the square of depth and of keys.
func checkShape(file string, tokens token.Tokens) error {
	var indents []int
	brackets, keys := 0, 0
	for _, t := range tokens {
		opener := t
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.MappingValueType:
			if keys++; keys > mostKeys {
				return fault.At(placeOf(file, t), "the file has more than %d keys, the limit", mostKeys).WithHint("keep long lists in a table or a declared file")
			}
			if t.Prev != nil {
				opener = t.Prev
			}
			fallthrough
		case token.SequenceEntryType, token.MappingKeyType:
			if brackets == 0 {
				for len(indents) > 0 && indents[len(indents)-1] >= opener.Position.Column {
					indents = indents[:len(indents)-1]
				}
				indents = append(indents, opener.Position.Column)
			}
		}
		if brackets+len(indents) > mostDepth {
			return tooDeep(placeOf(file, t))
		}
	}
	return nil
}

func tooDeep(place fault.Place) error {
	return fault.At(place, "values nest more than %d deep, the limit", mostDepth).WithHint("look for a bracket that is never closed")
}

func placeOf(file string, t *token.Token) fault.Place {
	return fault.Place{File: file, Line: max(1, t.Position.Line), Column: max(1, t.Position.Column)}
}

func syntaxFault(place fault.Place, source string, err error) error {
	message := err.Error()
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		place, message = placeOf(place.File, located.GetToken()), located.GetMessage()
	}
	lines := strings.Split(source, "\n")
	for i := place.Line - 1; i <= place.Line && i < len(lines); i++ {
		if indent := lines[i][:len(lines[i])-len(strings.TrimLeft(lines[i], " \t"))]; strings.Contains(indent, "\t") {
			place.Line, place.Column = i+1, strings.Index(indent, "\t")+1
			return fault.At(place, "this line is indented with a tab").WithHint("indent with spaces")
		}
	}
	return fault.At(place, "this is not valid YAML: %s", message).WithHint(
		"check brackets and indentation; put a whole value in quotes if it starts with a quote or a sign, or holds [ ] { } or a comma within { }")
}
