package web

import (
	"net/http"
	"strings"
)

// SessionSecret gives the secret in a request's session cookie, which nothing has checked yet.
func SessionSecret(r *http.Request) string {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	_, secret, _ := strings.Cut(cookie.Value, ".")
	return secret
}
