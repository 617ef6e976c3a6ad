package e2e

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/waybill-etl/waybill/internal/testenv"
)

// browser is a tab of headless Chromium. It records the page's requests and console messages.
type browser struct {
	t   *testing.T
	tab context.Context

	mu                        sync.Mutex
	requests, consoleMessages []string
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WindowSize(1400, 1000))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), testTimeout)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browser{t: t, tab: ctx}
	if err := chromedp.Listen(ctx, b.recordEvent); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *browser) recordEvent(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, "data:") {
			b.requests = append(b.requests, e.Request.URL)
		}
	case *log.EventEntryAdded:
		b.consoleMessages = append(b.consoleMessages, e.Entry.Text)
	case *runtime.EventExceptionThrown:
		b.consoleMessages = append(b.consoleMessages, e.ExceptionDetails.Text)
	case *runtime.EventConsoleAPICalled:
		b.consoleMessages = append(b.consoleMessages, "console."+string(e.Type))
	}
}

// drainEvents returns the events recorded since the previous call.
func (b *browser) drainEvents() (requests, consoleMessages []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	requests, consoleMessages, b.requests, b.consoleMessages = b.requests, b.consoleMessages, nil, nil
	return requests, consoleMessages
}

func (b *browser) runActions(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.tab, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func evaluateScript[T any](b *browser, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.tab, chromedp.Evaluate[T](script))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// getText returns the visible text of the page and its frames, with whitespace collapsed.
func (b *browser) getText() string {
	b.t.Helper()
	const script = `[document, ...[...document.querySelectorAll("iframe")].map(frame => frame.contentDocument)].map(d => d?.body?.innerText).join(" ")`
	return strings.Join(strings.Fields(evaluateScript[string](b, script)), " ")
}

// waitForText waits until the page contains all of expectedTexts.
func (b *browser) waitForText(expectedTexts ...string) {
	b.t.Helper()
	var shown string
	defer func() {
		if b.t.Failed() {
			b.t.Logf("waiting for %q in:\n%s", expectedTexts, shown)
		}
	}()
	for slices.ContainsFunc(expectedTexts, func(expected string) bool { return !strings.Contains(shown, expected) }) {
		b.runActions(chromedp.Sleep(100 * time.Millisecond))
		shown = b.getText()
	}
}
