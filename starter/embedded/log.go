package embedded

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"go.temporal.io/server/common/log"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const maxLogSize = 2 << 20

// serverLog keeps the server's errors off the terminal, in a file of bounded size with one
// rotated copy. It also handles fatal errors, which by default exit without a message.
type serverLog struct {
	path     string
	starting atomic.Bool
	muted    atomic.Bool
	outcome  chan error
}

func newServerLog(path string) *serverLog {
	return &serverLog{path: path, outcome: make(chan error, 1)}
}

func (l *serverLog) newLogger() log.Logger {
	encoder := zap.NewProductionEncoderConfig()
	encoder.EncodeTime = zapcore.RFC3339TimeEncoder
	core := zapcore.NewCore(zapcore.NewJSONEncoder(encoder), zapcore.Lock(zapcore.AddSync(l)), zap.ErrorLevel)
	return log.NewZapLogger(zap.New(core, zap.WithFatalHook(l)))
}

// Write appends one entry. It reports no failure, since zap would print that on the terminal.
func (l *serverLog) Write(entry []byte) (int, error) {
	if l.muted.Load() {
		return len(entry), nil
	}
	if info, err := os.Stat(l.path); err == nil && info.Size() > maxLogSize {
		_ = os.Rename(l.path, l.path+".1")
	}
	if file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = file.Write(entry)
		_ = file.Close()
	}
	return len(entry), nil
}

// OnWrite is called after a fatal entry, and must not return.
func (l *serverLog) OnWrite(entry *zapcore.CheckedEntry, _ []zapcore.Field) {
	switch {
	case l.muted.Load():
	case l.starting.Load():
		err := errors.New(entry.Message)
		if strings.Contains(entry.Message, "Failed to start gRPC listener") {
			err = errPortTaken
		}
		l.sendOutcome(err)
	default:
		fmt.Fprintf(os.Stderr, "the embedded Temporal has failed: %s; see %s\n", entry.Message, l.path)
		os.Exit(1)
	}
	select {} // runtime.Goexit would panic, since the server logs this from within a sync.OnceValue
}

// catchFatal runs start and returns its error, or else the fatal entry that interrupted it.
func (l *serverLog) catchFatal(start func() error) error {
	l.starting.Store(true)
	go func() { l.sendOutcome(start()) }()
	err := <-l.outcome
	l.muted.Store(err != nil)
	l.starting.Store(false)
	return err
}

func (l *serverLog) sendOutcome(err error) {
	select {
	case l.outcome <- err:
	default:
	}
}

// mute discards the connection errors that the services log during shutdown.
// It returns false if the log was muted already.
func (l *serverLog) mute() bool { return !l.muted.Swap(true) }
