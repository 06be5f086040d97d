package hubtest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// Browser is a tab of a real, headless Chromium.
type Browser struct {
	tb  testing.TB
	ctx context.Context

	mu     sync.Mutex
	faults []string
}

// NewBrowser starts Chromium. The test fails if a page throws, or breaks its own security policy.
func NewBrowser(tb testing.TB) *Browser {
	tb.Helper()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(Need(tb, "chromium")), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.ModifyCmdFunc(func(cmd *exec.Cmd) { cmd.SysProcAttr = orphanGuard() }),
	})
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	b := &Browser{tb: tb, ctx: ctx}
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Logf("the page:\n%s", b.Text("location.pathname + '\\n' + document.body.innerText"))
		}
		closeTab()
		stop()
		b.mu.Lock()
		defer b.mu.Unlock()
		require.Empty(tb, b.faults)
	})
	require.NoError(tb, chromedp.Do(ctx)) // starts it, for as long as ctx lasts
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				b.mu.Lock()
				b.faults = append(b.faults, message.String())
				b.mu.Unlock()
			}
		}
	}()
	return b
}

// Do runs actions that must succeed.
func (b *Browser) Do(actions ...chromedp.Action[chromedp.Void]) {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, Patience)
	defer cancel()
	require.NoError(b.tb, chromedp.Do(ctx, actions...))
}

// Text evaluates a script's expression as text. It is empty while a page is loading.
func (b *Browser) Text(expression string) string {
	ctx, cancel := context.WithTimeout(b.ctx, Patience)
	defer cancel()
	text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.readyState == 'complete' ? String("+expression+") : ''"))
	return text
}

// Await waits until an element that a CSS selector finds shows a text.
func (b *Browser) Await(selector, text string) {
	b.tb.Helper()
	Eventually(b.tb, strconv.Quote(text)+" in "+selector, func() bool { return b.Text("Boolean("+finder(selector, text)+")") == "true" })
}

// Click waits for such an element, and clicks it with the mouse.
func (b *Browser) Click(selector, text string) {
	b.tb.Helper()
	b.Await(selector, text)
	b.Do(chromedp.Click(chromedp.JSPath(finder(selector, text))))
}

// Type replaces what a field holds, by keyboard.
func (b *Browser) Type(selector, text string) {
	b.tb.Helper()
	b.Await(selector, "")
	b.Do(chromedp.Focus(chromedp.CSS(selector)), chromedp.Evaluate[chromedp.Void]("document.activeElement.select()"), chromedp.KeyEvent(text))
}

func finder(selector, text string) string {
	return "[...document.querySelectorAll(" + strconv.Quote(selector) + ")].find(e => e.checkVisibility() && e.textContent.includes(" + strconv.Quote(text) + "))"
}
