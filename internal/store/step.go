package store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
)

// Task identifies one unit of a run's work. It is an activity's only input.
type Task struct {
	Table string `json:"table,omitempty"`
	Chunk int    `json:"chunk,omitempty"`
	// LastChunk, if set, extends the task to all chunks from Chunk to that one. Each has its own checkpoint.
	LastChunk int `json:"last_chunk,omitempty"`
	// Round is the number of times that the run has restarted its load.
	Round int `json:"round,omitempty"`
}

// SplitChunks yields one task for each of t's chunks.
func (t Task) SplitChunks() iter.Seq[Task] {
	return func(yield func(Task) bool) {
		for chunk := t.Chunk; chunk <= max(t.Chunk, t.LastChunk); chunk++ {
			if !yield(Task{Table: t.Table, Chunk: chunk, Round: t.Round}) {
				return
			}
		}
	}
}

// Attempt is one execution of a task. Number starts at 1.
type Attempt struct {
	Execution string
	Kind      dag.Kind
	Task      Task
	Number    int
}

// Step is an attempt in progress. What it does in Tx commits with its checkpoint, or not at all.
type Step struct {
	Task
	Attempt int
	Run     Run
	Tx      pgx.Tx
	Summary StepSummary
	// StoresAnyText is pg.StoresAnyText, for goroutines that share Tx.
	StoresAnyText bool
	pool          *pgxpool.Pool
}

// StepSummary is what a step adds to its run's summary.
type StepSummary struct {
	Tables     map[string]ledger.Counts `json:"tables,omitempty"`
	Held       []ledger.Held            `json:"held,omitempty"`
	Pending    []ledger.Held            `json:"pending,omitempty"`
	Deliveries []ledger.Delivery        `json:"deliveries,omitempty"`
	Notes      []string                 `json:"notes,omitempty"`
	Rejects    []ledger.Cause           `json:"rejects,omitempty"`
	Orphans    []ledger.Cause           `json:"orphans,omitempty"`
	Samples    []ledger.ResultSet       `json:"samples,omitempty"`
	Findings   []ledger.ResultSet       `json:"findings,omitempty"`
	Outputs    []string                 `json:"outputs,omitempty"`

	DeliveriesOmitted int `json:"deliveries_omitted,omitempty"`

	OriginFailures []ledger.OriginFailure `json:"origin_failures,omitempty"`
	ArchivedFiles  int                    `json:"archived_files,omitempty"`
}

// LimitDeliveries keeps up to ledger.MaxDeliveries of the deliveries, and counts the others.
func (s *StepSummary) LimitDeliveries() {
	selected := ledger.SelectDeliveries(s.Deliveries, ledger.MaxDeliveries)
	s.Deliveries, s.DeliveriesOmitted = selected, len(s.Deliveries)-len(selected)
}

// AddNote adds a note to the summary.
func (s *Step) AddNote(format string, args ...any) {
	s.Summary.Notes = append(s.Summary.Notes, pg.SanitizeText(fmt.Sprintf(format, args...)))
}

// BindQuery binds the run's parameters into SQL from its definition.
func (s *Step) BindQuery(sql string) pg.Query {
	return pg.Bind(sql, s.Run.Job.Spec.Params, s.Run.Job.Values)
}

// RunStepOnce does a task's work exactly once, however many attempts are made and even
// if they overlap. An attempt at a finished task gets the stored result.
func RunStepOnce[Result any](ctx context.Context, s *Store, attempt Attempt, work func(context.Context, *Step) (Result, error)) (Result, error) {
	var result Result
	run, err := s.GetRun(ctx, attempt.Execution)
	if err != nil {
		return result, err
	}
	name := dag.Node{Kind: attempt.Kind, Subject: attempt.Task.Table}.Name()
	execute := func(tx pgx.Tx) error {
		step := &Step{Task: attempt.Task, Attempt: attempt.Number, Run: run, Tx: tx, StoresAnyText: pg.StoresAnyText(tx), pool: s.Pool}
		checkpoint, err := step.lockTask(ctx, name)
		if err != nil {
			return err
		}
		if checkpoint != nil {
			return json.Unmarshal(checkpoint, &result)
		}
		if result, err = work(ctx, step); err != nil {
			return err
		}
		encoded, err := json.Marshal(result)
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `INSERT INTO waybill.steps (run_id, round, name, chunk, attempt, result, account)
			VALUES ($1, $2, $3, $4, $5, $6, $7)`, run.ID, step.Round, name, step.Chunk, attempt.Number, encoded, step.Summary)
		if err != nil {
			return err
		}
		// A user's deferred triggers fire at the commit.
		return pg.Exec(ctx, tx, "SELECT set_config('search_path', current_setting('"+pg.UserSearchPathSetting+"'), true)")
	}
	for {
		err := pgx.BeginFunc(ctx, s.Pool, execute)
		if !pg.HasCode(err, pg.LockNotAvailable) {
			return result, err
		}
		if err := s.waitForDumps(ctx, run, attempt.Number, err); err != nil {
			return result, err
		}
	}
}

// queueTermination terminates the sessions whose application_name starts with prefix and sorts before limit.
// Only the login role may signal them, so it leaves the role that ALTER ROLE … SET role has selected meanwhile.
func queueTermination(batch *pgx.Batch, prefix, limit string) {
	batch.Queue("SELECT set_config('role', 'none', true)")
	batch.Queue(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = session_user AND pid <> pg_backend_pid()
		AND starts_with(application_name, $1) AND application_name COLLATE "C" < $2`, prefix, limit)
	batch.Queue("SELECT set_config('role', NULL, true)")
}

func (r Run) formatSessionPrefix() string { return fmt.Sprintf("waybill run %d ", r.ID) }

// lockTask excludes other attempts at the task, and returns its checkpoint if it has one.
// A suspended worker keeps its locks, so a later attempt terminates the sessions of earlier ones.
func (s *Step) lockTask(ctx context.Context, name string) (checkpoint []byte, err error) {
	taskHash := xxh3.HashString(fmt.Sprint(s.Run.ID, s.Round, name, s.Chunk))
	prefix := fmt.Sprintf("%stask %016x try ", s.Run.formatSessionPrefix(), taskHash)
	session := fmt.Sprintf("%s%03d", prefix, s.Attempt)

	var status ledger.Status
	batch := &pgx.Batch{}
	batch.Queue(`SELECT set_config('application_name', $1, true), set_config($2, `+pg.BuildSearchPathSQL(pg.Ident(s.Run.Job.Schema))+`, true),
		set_config('waybill.writing', 'on', true), set_config('lock_timeout', '5s', true)`,
		session, pg.UserSearchPathSetting)
	if s.Attempt > 1 {
		queueTermination(batch, prefix, session)
	}
	batch.Queue("SELECT pg_advisory_xact_lock($1)", int64(taskHash))
	batch.Queue("SELECT status FROM waybill.runs WHERE id = $1 FOR KEY SHARE", s.Run.ID).
		QueryRow(func(row pgx.Row) error { return row.Scan(&status) })
	batch.Queue("SELECT (SELECT result FROM waybill.steps WHERE (run_id, round, name, chunk) = ($1, $2, $3, $4))", s.Run.ID, s.Round, name, s.Chunk).
		QueryRow(func(row pgx.Row) error { return row.Scan(&checkpoint) })
	if err := s.Tx.SendBatch(ctx, batch).Close(); err != nil {
		return nil, err
	}
	if checkpoint == nil && status != ledger.Running {
		return nil, fault.NonRetryable("the run has ended as %s", status)
	}
	return checkpoint, nil
}
