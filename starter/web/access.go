package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/store"
)

// FormatLoginURL returns the link that logs in with a token's secret.
func FormatLoginURL(consoleURL, secret string) string { return consoleURL + "/login?token=" + secret }

// newCookie returns the cookie that carries a secret. Its name has the port, since browsers share cookies between ports.
func (s *Server) newCookie(secret string) *http.Cookie {
	cookie := &http.Cookie{Name: "waybill-console" + s.URL.Port(), Value: secret, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if s.URL.Scheme == "https" {
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true
	}
	return cookie
}

var (
	errNotLoggedIn = &pageError{http.StatusUnauthorized, "Open your link to log in",
		"This console shows nothing without a link. Ask the person who runs it for one; they make it with 'waybill token create'."}
	errInvalidLink = &pageError{http.StatusUnauthorized, "This link no longer works",
		"It has expired, was revoked, or is incomplete. Ask the person who sent it for a new one."}
)

func (s *Server) logIn(r *request) error {
	secret := r.URL.Query().Get("token")
	if secret == "" {
		return errNotLoggedIn
	}
	token, err := s.Store.FindToken(r.Context(), secret)
	if errors.Is(err, store.ErrTokenNotFound) {
		return errInvalidLink
	} else if err != nil {
		return err
	}
	cookie := s.newCookie(secret)
	cookie.Expires = token.ExpiresAt
	http.SetCookie(r.writer, cookie)
	return r.redirect("/")
}

func (s *Server) logOut(r *request) error {
	cookie := s.newCookie("")
	cookie.MaxAge = -1
	http.SetCookie(r.writer, cookie)
	return r.redirect("/login")
}

// authorize sets the request's token and, if its route has {scope}, its pipeline.
func (s *Server) authorize(r *request, roles []store.Role) (err error) {
	cookie, err := r.Cookie(s.newCookie("").Name)
	if err != nil {
		return errNotLoggedIn
	}
	if r.token, err = s.Store.FindToken(r.Context(), cookie.Value); errors.Is(err, store.ErrTokenNotFound) {
		return errInvalidLink
	} else if err != nil {
		return err
	}
	if !slices.Contains(roles, r.token.Role) {
		return &pageError{http.StatusForbidden, "Your link does not allow this", fmt.Sprintf("It has the role %s.", r.token.Role)}
	}
	if r.PathValue("scope") == "" {
		return nil
	}
	scope := parseScope(r.PathValue("scope"))
	if !r.token.Covers(scope) {
		return errPageNotFound
	}
	job, found, err := s.Store.BuildLoadedJob(r.Context(), scope.Schema, scope.Pipeline, nil)
	if err == nil && (!found || job.Spec.Name != scope.Pipeline) {
		return errPageNotFound
	}
	r.scope, r.job = scope, job
	return err
}

// formatScopePath returns /p/PIPELINE, or /p/PIPELINE@SCHEMA for a schema that has another name.
func formatScopePath(scope store.Scope) string {
	if scope.Schema == scope.Pipeline {
		return "/p/" + url.PathEscape(scope.Pipeline)
	}
	return "/p/" + url.PathEscape(scope.Pipeline+"@"+scope.Schema)
}

func parseScope(segment string) store.Scope {
	pipelineName, schema, hasSchema := strings.Cut(segment, "@")
	if !hasSchema {
		schema = pipelineName
	}
	return store.Scope{Pipeline: pipelineName, Schema: schema}
}
