package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"

	"assay/internal/fault"
	"assay/internal/platform/records"
)

// Workspace is the pages of one user's folder. They are for whoever has the key.
type Workspace struct {
	Folder string
	key    string
	cookie string // browsers share cookies among ports, so each workspace names its own
}

// Local serves a workspace's pages, and gives the path that lets a browser in.
func Local(folder string) (_ http.Handler, entrance string) {
	w := &Workspace{Folder: folder, key: rand.Text(), cookie: "assay_ui_" + rand.Text()[:8]}
	return (&site{workspace: w}).routes(), "/?key=" + w.key
}

func (v *visit) admitLocally() (bool, error) {
	opens := func(key string) bool { return subtle.ConstantTimeCompare([]byte(key), []byte(v.workspace.key)) == 1 }
	if opens(v.r.URL.Query().Get("key")) {
		v.setCookie(v.workspace.cookie, v.workspace.key, 0)
		return false, v.done(nil, "/", "")
	} else if !opens(v.cookie(v.workspace.cookie)) {
		return false, fault.New(records.Forbidden, "these pages are for the user who started them").WithHint("open the address that `assay ui` printed")
	}
	return true, nil
}
