package embedded

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// requireToken serves only requests that have token in a cookie. A request with the query parameter
// "token" sets that cookie, and is redirected to its URL without the parameter.
func requireToken(token, temporalDir string, next http.Handler) http.Handler {
	// Cookies ignore the port, so the UIs of two home directories need different names.
	cookieName := fmt.Sprintf("waybill-ui-%.4x", sha256.Sum256([]byte(temporalDir)))
	isValid := func(candidate string) bool { return subtle.ConstantTimeCompare([]byte(candidate), []byte(token)) == 1 }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case isValid(query.Get("token")):
			http.SetCookie(w, &http.Cookie{Name: cookieName, Value: token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
			query.Del("token")
			// A second leading slash would name another host.
			location := "/" + strings.TrimLeft(r.URL.EscapedPath(), "/")
			if len(query) > 0 {
				location += "?" + query.Encode()
			}
			http.Redirect(w, r, location, http.StatusSeeOther)
		case slices.ContainsFunc(r.CookiesNamed(cookieName), func(cookie *http.Cookie) bool { return isValid(cookie.Value) }):
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "To log in, open the link that 'waybill up' printed. A second 'waybill up' prints it again.", http.StatusUnauthorized)
		}
	})
}
