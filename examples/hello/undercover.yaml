# Check this file with `undercover check`, and run it with `undercover serve`.

agents:
  hello: # POST /events/hello
    inputs:
      name:
        type: string
        default: world
    steps:
      - log: Hello, ${ input.name }
    output:
      greeting: Hello, ${ input.name }

  # This one passes each event on to another system, and retries until it lands.
  # forward:
  #   steps:
  #     - call: partner
  #       path: /orders
  #       body: ${ input }

# connectors:
#   partner:
#     http: https://partner.example.com/api
#     headers:
#       Authorization: Bearer ${ env.PARTNER_TOKEN }
