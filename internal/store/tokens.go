package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
)

// Role says what the holder of a token may do in the console.
type Role string

// The roles. A viewer reads, an operator also acts, and a sender uploads and reads only their own deliveries.
const (
	RoleViewer   Role = "viewer"
	RoleOperator Role = "operator"
	RoleSender   Role = "sender"
)

// Scope identifies a pipeline in one schema.
type Scope struct {
	Pipeline string `json:"pipeline,omitempty" db:"pipeline"`
	Schema   string `json:"schema,omitempty" db:"schema_name"`
}

// Token grants access to the console. Its Scope is zero if it is for every pipeline.
type Token struct {
	ID   int64  `json:"-"`
	Name string `json:"name"`
	Role Role   `json:"role"`
	Scope
	Sender    string     `json:"sender,omitempty"`
	CreatedBy string     `json:"created_by"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt time.Time  `json:"expires_at"`
	RevokedAt *time.Time `json:"revoked_at,omitempty"`
}

// Covers reports whether the token is valid for a pipeline.
func (t Token) Covers(scope Scope) bool { return t.Scope == Scope{} || t.Scope == scope }

// ErrTokenNotFound means that no live token has the given secret or name.
var ErrTokenNotFound = errors.New("the token is unknown, expired or revoked")

const (
	selectTokensSQL = "SELECT id, name, role, pipeline, schema_name, sender, created_by, created_at, expires_at, revoked_at FROM waybill.tokens "
	isLiveToken     = "revoked_at IS NULL AND expires_at > now()"
)

// hashSecret needs no salt, since a secret has 128 random bits.
func hashSecret(secret string) []byte {
	digest := sha256.Sum256([]byte(secret))
	return digest[:]
}

// CreateToken stores a token and returns its secret. It fails if a live token has its name.
func (s *Store) CreateToken(ctx context.Context, token Token) (secret string, err error) {
	secret = rand.Text()
	return secret, pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		if err := pg.Exec(ctx, tx, "SELECT pg_advisory_xact_lock(hashtext('waybill tokens'), 0)"); err != nil {
			return err
		}
		rowCount, err := pg.ExecRowCount(ctx, tx, `INSERT INTO waybill.tokens (name, secret_hash, role, pipeline, schema_name, sender, created_by, expires_at)
			SELECT $1, $2, $3, $4, $5, $6, $7, $8 WHERE NOT EXISTS (SELECT FROM waybill.tokens WHERE name = $1 AND `+isLiveToken+")",
			token.Name, hashSecret(secret), token.Role, token.Pipeline, token.Schema, token.Sender, token.CreatedBy, token.ExpiresAt)
		if err == nil && rowCount == 0 {
			return fmt.Errorf("a token named %q exists; revoke it first, or choose another name", token.Name)
		}
		return err
	})
}

// FindToken returns the live token that has a secret, or ErrTokenNotFound.
func (s *Store) FindToken(ctx context.Context, secret string) (Token, error) {
	rows, _ := s.Pool.Query(ctx, selectTokensSQL+"WHERE secret_hash = $1 AND "+isLiveToken, hashSecret(secret))
	token, err := pgx.CollectOneRow(rows, pgx.RowToStructByName[Token])
	if errors.Is(err, pgx.ErrNoRows) {
		return token, ErrTokenNotFound
	}
	return token, err
}

// ListTokens returns the newest token of each name, whether or not it is live.
func (s *Store) ListTokens(ctx context.Context) ([]Token, error) {
	rows, _ := s.Pool.Query(ctx, selectTokensSQL+"WHERE id IN (SELECT max(id) FROM waybill.tokens GROUP BY name) ORDER BY name")
	return pgx.CollectRows(rows, pgx.RowToStructByName[Token])
}

// RevokeToken revokes the live token that has a name, or returns ErrTokenNotFound.
func (s *Store) RevokeToken(ctx context.Context, name string) error {
	tag, err := s.Pool.Exec(ctx, "UPDATE waybill.tokens SET revoked_at = now() WHERE name = $1 AND "+isLiveToken, name)
	if err == nil && tag.RowsAffected() == 0 {
		return ErrTokenNotFound
	}
	return err
}

// SaveConsoleURL records the URL at which the command up or serve serves the console.
func (s *Store) SaveConsoleURL(ctx context.Context, command, url string) error {
	_, err := s.Pool.Exec(ctx, "INSERT INTO waybill.console_urls VALUES ($1, $2) ON CONFLICT (command) DO UPDATE SET url = excluded.url", command, url)
	return err
}

// GetConsoleURL returns the last URL of serve, or else that of up, or else "".
func (s *Store) GetConsoleURL(ctx context.Context) (url string, err error) {
	err = s.Pool.QueryRow(ctx, "SELECT coalesce((SELECT url FROM waybill.console_urls ORDER BY command = 'serve' DESC LIMIT 1), '')").Scan(&url)
	return url, err
}
