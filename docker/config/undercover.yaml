# The config of both Compose files. The hub reloads it when it is saved.

callers:
  sender:
    token: ${ env.SENDER_TOKEN }
    roles: [sender]
  ops:
    token: ${ env.OPS_TOKEN }
    roles: [admin]

agents:
  hello: # POST /events/hello
    roles: [sender]
    inputs:
      name:
        type: string
        default: world
    output:
      greeting: Hello, ${ input.name }
