package web

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/platform/catalogue"
)

func init() {
	pages = append(pages, page{path: "/upload", section: "Catalogue", show: showPush, upload: catalogue.MostBytes, actions: map[string]handler{"push": push}})
}

func showPush(v *visit) error {
	return v.show("push", "Upload", data{"Most": int64(catalogue.MostBytes)})
}

// push is `assay push`, for which a browser cannot tell what the main file needs: it saves all that is chosen.
func push(v *visit) error {
	chosen, err := v.readFiles()
	if err != nil {
		return err
	} else if starters[catalogue.Kind(v.form("kind"))].main == "" {
		return fault.New(fault.Invalid, "a %.40s cannot be uploaded here", v.form("kind"))
	}
	files := withoutWrapper(chosen)
	names := files.Paths()
	main := v.form("main")
	if usual := v.form("kind") + ".yaml"; main == "" && len(names) == 1 {
		main = names[0]
	} else if main == "" && files[usual] != nil {
		main = usual
	} else if !slices.Contains(names, main) {
		return fault.New(fault.Invalid, "the main file is not among the %d that are chosen", len(names)).WithHint("choose the files, and name the one that the others serve")
	}
	description, err := v.description()
	if err != nil {
		return err
	}
	saved, err := v.Catalogue.Push(v.ctx, v.User, catalogue.Upload{
		Kind: catalogue.Kind(v.form("kind")), Name: cmp.Or(v.form("name"), strings.TrimSuffix(path.Base(main), path.Ext(main))),
		Description: description, Content: catalogue.Content{Main: main, Files: files, Uses: usedDatabase(v)},
	})
	if err != nil {
		return err
	}
	parts, err := v.Catalogue.Parts(v.ctx, v.User, saved)
	for _, part := range append(parts, &catalogue.Part{Object: *saved}) {
		if part.Kind == catalogue.Algorithm && part.Owner == v.User.Name {
			_, _ = v.Host.ReadSignatures(v.ctx, v.User, part.Ref, "") // its page offers to try again, and then says why not
		}
	}
	return v.goTo(saved, err, "Saved.")
}

func usedDatabase(v *visit) map[string]string {
	if v.form("database") == "" || v.form("kind") != string(catalogue.Experiment) {
		return nil
	}
	return map[string]string{catalogue.DatabaseAlias: v.form("database")}
}

// withoutWrapper takes off the name of a folder that was chosen whole, and leaves out what is hidden in it, such as a store.
func withoutWrapper(chosen catalogue.Files) catalogue.Files {
	files := catalogue.Files{}
	for _, name := range chosen.Paths() {
		if _, inner, wrapped := strings.Cut(name, "/"); !wrapped {
			files[name] = chosen[name]
		} else if !strings.Contains(name, "/.") && !strings.Contains(name, "/__pycache__/") {
			files[inner] = chosen[name]
		}
	}
	return files
}
