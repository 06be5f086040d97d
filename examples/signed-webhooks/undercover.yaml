# Webhooks that only their providers can send. Each delivery makes one job, however often it comes.
#
#   GITHUB_SECRET="It's a Secret to Everybody" STRIPE_SECRET=whsec_example SLACK_SECRET=example undercover serve
#   curl localhost:8081/http/github -H 'Content-Type: text/plain' -d 'Hello, World!' \
#     -H 'X-Hub-Signature-256: sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17'

callers:
  github:
    signature: github
    secret: ${ env.GITHUB_SECRET }
    roles: [code]
  stripe:
    signature: stripe
    secret: ${ env.STRIPE_SECRET }
    roles: [payments]
  slack:
    signature: slack
    secret: ${ env.SLACK_SECRET }
    roles: [chat]

agents:
  github:
    http: github
    roles: [code]
    steps:
      - log: GitHub sent ${ event.headers["x-github-event"] ?? "a test" }

  stripe:
    http: stripe
    roles: [payments]
    if: ${ event.body.type == "invoice.paid" }
    steps:
      - log: Invoice ${ input.data.object.id } is paid

  slack:
    http: slack
    roles: [chat]
    ack:                        # Slack wants a 200, and its challenge back when the URL is set
      body: ${ input.challenge }
    steps:
      - log: Slack sent ${ input.type ?? input.command }
