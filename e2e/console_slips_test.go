package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestTheConsoleDoesOnlyWhatWasAskedFor(t *testing.T) {
	t.Parallel()
	b := hubtest.NewBrowser(t)
	hub, _ := consoleHub(t)
	b.Do(chromedp.Navigate(strings.Replace(hub.Admin, "//", "//ops:ops-token-1@", 1)))
	var ids []string
	breakOne := func() {
		ids = append(ids, hub.Await(hub.Send("order", `"bad"`), job.Broken).ID)
		hub.AwaitJobs("status=broken", len(ids))
	}
	tick := func(id string) { b.Click(`tr[data-key="`+id+`"] input`, "") }
	const ticked = `[...document.querySelectorAll("input[name=job]:checked")].map(box => box.value)`
	for range 4 {
		breakOne()
	}

	t.Run("Back moves no tick to another job, and shows the filter that applies", func(t *testing.T) {
		b.Do(chromedp.Navigate(hub.Admin + "/console/jobs?status=broken"))
		tick(ids[3])
		tick(ids[2])
		b.Text(`document.querySelector("select[name=agent]").value = "posting"`)
		b.Click("a.id", ids[0])
		b.Await("#status", "broken")
		breakOne()
		b.Text("history.back()")
		b.Await("a.id", ids[4])
		require.Subset(t, []string{"", ids[2], ids[3]}, strings.Split(b.Text(ticked), ","))
		require.Equal(t, "any", b.Text(`document.querySelector("select[name=agent]").selectedOptions[0].text`))
	})

	t.Run("a question has the count and the filter, and a job that has changed is left", func(t *testing.T) {
		b.Do(chromedp.Navigate(hub.Admin + "/console/jobs?status=broken&agent=order"))
		require.Contains(t, b.Text(`document.querySelector(".toolbar [data-call^='DELETE /jobs?']").dataset.ask`), "all 5 broken jobs with agent order")
		tick(ids[0])
		tick(ids[1])
		hub.Must(http.MethodPost, "/jobs/"+ids[1]+"/requeue", `{"input":"also bad"}`, nil)
		hub.Await(ids[1], job.Broken)
		b.Click("button", "Remove selected")
		b.Await("#question", "the 2 jobs that you ticked, in the list of broken jobs with agent order")
		b.Click("dialog button", "Remove selected")
		b.Await("#toast", "Removed 1 job, but not all")
		require.Equal(t, job.Removed, hub.Job(ids[0]).Status)
		require.Equal(t, job.Broken, hub.Job(ids[1]).Status)
	})

	t.Run("the second click of a double click does nothing", func(t *testing.T) {
		// It counts requests, as a click makes its own before it returns.
		const secondClick = `(() => {
			let requests = 0;
			const real = fetch;
			window.fetch = (...args) => (requests++, real(...args));
			document.querySelector(%q).dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 2 }));
			return requests;
		})()`
		hub.Run("queues", "pause", "ledger")
		b.Do(chromedp.Navigate(hub.Admin + "/console/queues"))
		b.Click("tr[data-key=ledger] button", "Resume")
		b.Await("tr[data-key=ledger] button", "Pause")
		require.Equal(t, "0", b.Text(fmt.Sprintf(secondClick, "tr[data-key=ledger] button")))
		b.Do(chromedp.Navigate(hub.Admin + "/console/agents/order"))
		b.Await("#test button", "Send")
		require.Equal(t, "0", b.Text(fmt.Sprintf(secondClick, "#test button")))
	})
}
