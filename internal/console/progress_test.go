package console

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// frameWriter sends each write to the channel, and drops it if the channel is full.
type frameWriter chan string

func (f frameWriter) Write(frame []byte) (int, error) {
	select {
	case f <- string(frame):
	default:
	}
	return len(frame), nil
}

// useFakeClock advances the clock by one second for each update.
func useFakeClock(p *Progress) *Progress {
	p.now = func() time.Time { return p.updated.Add(time.Second) }
	return p
}

func TestPlainProgressIsRateLimited(t *testing.T) {
	var out strings.Builder
	p := useFakeClock(NewProgress(&out))
	for _, done := range []int{0, 1, 2, 3, 3, 3, 4, 4, 4} {
		p.Update([]ledger.Progress{{Table: "lines", Chunks: 4, ChunksDone: done, Rows: int64(done) * 7000}, {Table: "waiting"}})
	}
	p.Done()
	const expected = "lines: 25%, 7,000 rows, 3,500 rows/s\nlines: 75%, 21,000 rows, 5,250 rows/s\nlines: 100%, 28,000 rows, 4,000 rows/s\n"
	if out.String() != expected {
		t.Errorf("actual:\n%s", &out)
	}
}

func TestDownloadProgressIsInBytes(t *testing.T) {
	var out strings.Builder
	useFakeClock(NewProgress(&out)).Update([]ledger.Progress{{Table: "(download)", Chunks: 1, Bytes: 80e6, BytesDone: 20e6}})
	if out.String() != "(download): 25%, 20 MB of 80 MB\n" {
		t.Errorf("actual:\n%s", &out)
	}
}

func TestTerminalProgressIsABarForEachTable(t *testing.T) {
	screen := make(frameWriter, 100)
	p := useFakeClock(NewProgress(screen))
	p.terminal = true
	p.Update([]ledger.Progress{{Table: "lines", Chunks: 4, ChunksDone: 2, Rows: 14000}, {Table: "orders", Chunks: 1}})
	defer p.Done()
	const expected = "lines  ━━━━━━━━━━━━············  50%  14,000 rows, 14,000 rows/s\norders ························   0%  0 rows\n"
	var frame string
	for timeout := time.After(20 * time.Second); !strings.Contains(frame, expected); {
		select {
		case frame = <-screen:
		case <-timeout:
			t.Fatalf("the last frame is:\n%s", frame)
		}
	}
}
