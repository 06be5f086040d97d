# Opens an account in a billing system that may be down. The process never waits for it: the SOAP
# call is queued, and is a job of its own from the commit on.
#
#   BILLING_URL=http://127.0.0.1:9000/ws undercover serve
#   undercover send new-customer @customer.json
#   undercover jobs list --connector billing

queues:
  ledger:
    description: Large accounts are opened one at a time.
    concurrency: 1

connectors:
  billing:
    soap: ${ env.BILLING_URL ?? "http://127.0.0.1:9000/ws" }
    retry:
      max_delay: 30s
    outbox:
      queues:
        - if: ${ request.body.limit > 10000 }
          queue: ledger
        - queue: async

services:
  open-account:
    inputs:
      customer:
        type: string
      limit:
        type: decimal
    steps:
      - id: open
        call: billing
        mode: queue
        operation: "{urn:billing}OpenAccount"
        action: urn:billing/OpenAccount
        body: ${ input }
    output: ${ steps.open.job }

agents:
  new-customer:
    steps:
      - id: account
        service: open-account
      # This step fails for a customer without an address, and then nothing is sent.
      - log: Welcoming ${ input.customer } of ${ input.address.city }
      - commit: true
    output:
      call: ${ steps.account }
