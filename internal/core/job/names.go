package job

import (
	"strings"

	"go.temporal.io/sdk/temporal"
)

// Workflow types.
const (
	RunWorkflow      = "undercover.Run"
	QueueWorkflow    = "undercover.Queue"
	PageWorkflow     = "undercover.Page"
	TickWorkflow     = "undercover.Tick"
	MailboxWorkflow  = "undercover.Mailbox"
	ConsumerWorkflow = "undercover.Consumer"
)

// Activity types.
const (
	ExecuteActivity      = "undercover.Execute"
	ExecuteLocalActivity = "undercover.ExecuteLocal"
	TellQueueActivity    = "undercover.TellQueue"
	QueueWorkActivity    = "undercover.RunErrand"
	SubscribeActivity    = "undercover.Subscribe"
	TickActivity         = "undercover.SubmitTick"
	ConsumeActivity      = "undercover.Consume"
	ResultActivity       = "undercover.Result"
	BacklogActivity      = "undercover.LeaveBacklog"
)

// Signals and updates.
const (
	ControlSignal   = "control"            // to a Run: Control
	GrantSignal     = "grant"              // to a Run: Grant
	JoinSignal      = "join"               // to a shared Run: more jobs
	ProgressSignal  = "progress"           // to a Run: Progress
	DeliverySignal  = "undercover.message" // to a waiting workflow, followed by the wait's token: Post
	NoticeSignal    = "notice"             // to a Queue: Notice
	DiscardSignal   = "discard"            // to a Page
	SubscribeSignal = "subscribe"          // to a Mailbox: Subscription
	PostUpdate      = "post"               // to a Mailbox: Post
	ClaimUpdate     = "claim"              // to a Mailbox: Claim
)

// Search attributes of a Run.
var (
	AgentAttribute     = temporal.NewSearchAttributeKeyKeyword("UndercoverAgent")
	QueueAttribute     = temporal.NewSearchAttributeKeyKeyword("UndercoverQueue")
	StatusAttribute    = temporal.NewSearchAttributeKeyKeyword("UndercoverStatus")
	ConnectorAttribute = temporal.NewSearchAttributeKeyKeyword("UndercoverConnector")
	ParentAttribute    = temporal.NewSearchAttributeKeyKeyword("UndercoverParent")
	KeyAttribute       = temporal.NewSearchAttributeKeyKeyword("UndercoverKey")
)

// Attributes names the search attributes that a namespace needs. All are keywords.
func Attributes() []string {
	return []string{
		AgentAttribute.GetName(), QueueAttribute.GetName(), StatusAttribute.GetName(),
		ConnectorAttribute.GetName(), ParentAttribute.GetName(), KeyAttribute.GetName(),
	}
}

// Keyword is how a text stands in a search attribute, and in a query for it: as itself if it is
// short and needs no escaping, and otherwise as its digest.
func Keyword(text string) string {
	if len(text) > 200 || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`'"\`, r) }) {
		return Digest(text)
	}
	return text
}

// Hub is the task queue of a hub's workers. It also prefixes the ids of the hub's other workflows.
type Hub string

// DefaultHub is the task queue that `undercover serve` uses unless told otherwise.
const DefaultHub Hub = "undercover"

// SyncTaskQueue names a sync queue's own task queue.
func (h Hub) SyncTaskQueue(queue string) string { return string(h) + "/" + queue }

// QueueID is the id of a queue's workflow. The number is its shard, of which there is one.
func (h Hub) QueueID(queue string) string { return string(h) + "/queue/" + queue + "/0" }

// MailboxID is the id of the workflow that keeps an agent's messages for one value.
func (h Hub) MailboxID(agent, value string) string {
	return string(h) + "/mailbox/" + KeyedID(agent, "", value)
}
