package web

import "assay/internal/platform/catalogue"

func init() {
	links = append(links, link{Label: "Catalogue", Path: "/objects", order: 20})
	pages = append(pages, page{path: "/objects", section: "Catalogue", show: showCatalogue}, page{path: "/{$}", section: "Catalogue", show: showCatalogue})
}

var kinds = []option{
	{Value: "experiment", Label: "Experiments"}, {Value: "algorithm", Label: "Algorithms"}, {Value: "toolchain", Label: "Toolchains"},
	{Value: "database", Label: "Databases"}, {Value: "library", Label: "Libraries"}, {Value: "format", Label: "Formats"},
	{Value: "environment", Label: "Environments"}, {Value: "model", Label: "Models"},
}

func showCatalogue(v *visit) error {
	filter := catalogue.Filter{Kind: v.form("kind"), Owner: v.form("owner"), Search: v.form("search"), Paging: v.paging()}
	found, err := v.Catalogue.List(v.ctx, v.User, filter)
	if err != nil {
		return err
	}
	return v.show("catalogue", "Catalogue", data{"Page": found, "Kinds": kinds})
}
