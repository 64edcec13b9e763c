package api

import (
	"bytes"
	"context"

	"github.com/danielgtaylor/huma/v2"

	"assay/internal/platform/search"
	"assay/internal/plot"
)

func init() { routeGroups = append(routeGroups, (*server).searchRoutes) }

// An attachment is saved by a browser, never shown as a page of this site.
type attachment struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

func attach(name string, content []byte) *attachment {
	return &attachment{"application/octet-stream", `attachment; filename="` + name + `"`, content}
}

func attaches(op *huma.Operation) { responds("application/octet-stream")(op) }

// withID adapts a function that takes the id in the path.
func withID[T any](do func(context.Context, user, string) (T, error)) func(context.Context, user, *byID) (T, error) {
	return func(ctx context.Context, caller user, in *byID) (T, error) { return do(ctx, caller, in.ID) }
}

// withBody adapts one that takes the body too.
func withBody[B, T any](do func(context.Context, user, string, B) (T, error)) func(context.Context, user, *identified[B]) (T, error) {
	return func(ctx context.Context, caller user, in *identified[B]) (T, error) {
		return do(ctx, caller, in.ID, in.Body)
	}
}

// anew adapts one that makes something new when it is given no id.
func anew[B, T any](do func(context.Context, user, string, B) (T, error)) func(context.Context, user, *body[B]) (T, error) {
	return func(ctx context.Context, caller user, in *body[B]) (T, error) { return do(ctx, caller, "", in.Body) }
}

func onID(do func(context.Context, user, string) error) func(context.Context, user, *byID) error {
	return func(ctx context.Context, caller user, in *byID) error { return do(ctx, caller, in.ID) }
}

func (s *server) searchRoutes() {
	searches := search.On(s.Platform)
	route(s, operation("GET /search search Find runs"), func(ctx context.Context, caller user, in *search.Asking) (*search.Found, error) {
		return searches.Find(ctx, caller, *in)
	})
	raw(s, operation("GET /search/plot plot-search Overlay a plot of the first runs", attaches), func(ctx context.Context, caller user, in *struct {
		search.Asking
		Format string `query:"format" enum:"svg,png,pdf" default:"svg"`
	}) (*attachment, error) {
		overlaid, err := searches.Plot(ctx, caller, in.Asking)
		var drawn bytes.Buffer
		if err == nil {
			err = plot.Draw(overlaid, in.Format, &drawn)
		}
		return attach("plot."+in.Format, drawn.Bytes()), err
	})
	route(s, operation("GET /searches list-searches List saved searches"), paged(searches.List))
	route(s, operation("POST /searches save-search Save a search"), anew(searches.Save))
	route(s, operation("GET /searches/{id} get-search Describe a saved search"), withID(searches.Get))
	route(s, operation("PUT /searches/{id} edit-search Change or share a saved search"), withBody(searches.Save))
	action(s, operation("DELETE /searches/{id} delete-search Delete a saved search"), onID(searches.Delete))
}
