cases:
  - name: GitHub names its event in a header
    agent: github
    event:
      caller: github
      headers: {X-GitHub-Event: push}
    expect:
      logs: [GitHub sent push]

  - name: one provider can't send another's events
    agent: stripe
    event:
      caller: github
    expect:
      status: refused

  - name: a paid invoice is noted
    agent: stripe
    event:
      caller: stripe
      body: {type: invoice.paid, data: {object: {id: in_1}}}
    expect:
      logs: [Invoice in_1 is paid]

  - name: Stripe's other events are ignored
    agent: stripe
    event:
      body: {type: customer.created}
    expect:
      status: ignored

  - name: Slack gets its challenge back
    agent: slack
    event:
      caller: slack
      body: {type: url_verification, challenge: 3eZbrw1a}
    expect:
      reply: {status: 200, body: 3eZbrw1a}
