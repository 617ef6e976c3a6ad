// Package pg is the little that Waybill needs on top of pgx.
package pg

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/zeebo/xxh3"
)

// session makes values print alike on every server, and suits it to bulk work. A tuning parameter that is set for
// the role, the database or the connection keeps its value. The last two are not in every build of PostgreSQL.
const session = PinSearchPathSQL + `;
	SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'postgres';
	SET extra_float_digits = 1; SET standard_conforming_strings = on; SET client_encoding = 'UTF8';
	SET default_transaction_isolation = 'read committed'; SET client_min_messages = warning;
	DO $$ DECLARE tuning record; BEGIN
		FOR tuning IN SELECT name, value FROM pg_settings JOIN (VALUES ('jit', 'off'), ('work_mem', '128MB'), ('maintenance_work_mem', '512MB'),
			('random_page_cost', '1.1'), ('default_toast_compression', 'lz4'), ('client_connection_check_interval', '1s')) tuned (name, value) USING (name)
			WHERE source NOT IN ('global', 'database', 'user', 'database user', 'client')
		LOOP
			BEGIN PERFORM set_config(tuning.name, tuning.value, false); EXCEPTION WHEN invalid_parameter_value THEN END;
		END LOOP;
	END $$`

// Connect opens a pool of at most size connections and checks that the server answers.
func Connect(ctx context.Context, url string, size int) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL, and cannot always find the password in a broken one.
		return nil, errors.New("the database URL is not valid; it should look like postgres://user:password@host:5432/database")
	}
	config.MaxConns = int32(size)
	config.MaxConnIdleTime = time.Minute
	// Staging tables come and go, so cached statements would only go stale.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	config.ConnConfig.RuntimeParams["application_name"] = "waybill"
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 4 * time.Second
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, session)
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("cannot reach the database %q at %s:%d: %s",
			config.ConnConfig.Database, config.ConnConfig.Host, config.ConnConfig.Port, describeConnectError(err))
	}
	return pool, nil
}

// Fingerprint tells databases apart without giving their URLs away.
func Fingerprint(url string) string {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return "invalid"
	}
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintln(config.Host, config.Port, config.Database)))
}

// describeConnectError picks the cause out of pgx's list of every address that it tried.
func describeConnectError(err error) string {
	if pgError, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgError.Message
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err.Error()
	}
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		return failure.Err
	}
	return err.Error()
}
