// Command plugin adds the hub to a Temporal worker of its own, so that its Go code can be steps.
// It sends one event, prints the result, and exits. It doesn't link the Temporal server: start one
// with `temporal server start-dev`, or set TEMPORAL_ADDRESS. Run it from this folder.
package main

import (
	"context"
	"fmt"
	"log"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/undercover/undercover/starter"
	"github.com/undercover/undercover/worker"
)

// Order is the event, and the activity's argument.
type Order struct {
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
}

// Price is the activity's result.
type Price struct {
	Cents int `json:"cents"`
}

// Quote is an ordinary Temporal activity.
func Quote(_ context.Context, order Order) (Price, error) {
	return Price{Cents: 1999 * order.Quantity}, nil
}

// Ship is an ordinary Temporal workflow.
func Ship(ctx workflow.Context, sku string) (string, error) {
	var cents int
	workflow.GetSignalChannel(ctx, "paid").Receive(ctx, &cents)
	return fmt.Sprintf("shipped %s for %d cents", sku, cents), nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	options := envconfig.MustLoadDefaultClientOptions()
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return err
	}
	defer c.Close()

	cfg, err := starter.LoadConfig("undercover.yaml")
	if err != nil {
		return err
	}
	hub, err := starter.New(ctx, c, cfg, starter.Options{Namespace: options.Namespace, TaskQueue: "shop"})
	if err != nil {
		return err
	}
	defer hub.Close()

	w := sdkworker.New(c, hub.TaskQueue(), sdkworker.Options{Plugins: []sdkworker.Plugin{worker.NewPlugin(hub)}})
	w.RegisterActivity(Quote)
	w.RegisterWorkflow(Ship)
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()

	receipts, err := hub.Send(ctx, starter.Event{Message: "order", Body: Order{SKU: "lamp", Quantity: 3}})
	if err != nil {
		return err
	}
	if err := hub.Wait(ctx, receipts); err != nil {
		return err
	}
	fmt.Printf("%s is %s: %s\n", receipts[0].ID, receipts[0].Status, receipts[0].Output)

	var shipment string
	if err := c.GetWorkflow(ctx, "ship-"+receipts[0].ID, "").Get(ctx, &shipment); err != nil {
		return err
	}
	fmt.Println(shipment)
	return nil
}
