# Tells a deployment service of each push to main, once, however often GitHub sends it.
#
#   DEPLOY_URL=http://127.0.0.1:9000 undercover serve
#   undercover send push @push.json

connectors:
  deploy:
    http: ${ env.DEPLOY_URL ?? "http://127.0.0.1:9000" }

agents:
  push:
    if: ${ event.body.ref == "refs/heads/main" }
    id: ${ event.headers["x-github-delivery"] }
    steps:
      - id: summary
        set:
          repository: ${ input.repository.full_name }
          commit: ${ input.after }
          changes: ${ map(input.commits, .message) }
      - id: deploy
        call: deploy
        path: /repositories/${ input.repository.id }/deployments
        body: ${ steps.summary }
      - log: Deploying ${ input.after }
    output: ${ steps.deploy.body }
