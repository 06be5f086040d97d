# Saving a person exports the people named Ichiro, and only them. The database is a SQLite file,
# unless HR_DB names another.
#
#   undercover serve
#   undercover agents run set-up --wait
#   undercover integrations run import-people
#   undercover send person.saved '{"id": 4, "first_name": "Ichiro", "last_name": "Mori"}' --wait

connectors:
  hr-db:
    sql: ${ env.HR_DB ?? "sqlite:hr.db" }

integrations:
  import-people:
    from:
      file: people.csv
      date_format: dd.MM.yyyy
    map:
      id: ${ record.Id }
      first_name: ${ record["Given Name"] }
      last_name: ${ record["Family Name"] }
      hired: ${ record.Hired }
    to:
      connector: hr-db
      table: people
      key: id

  export-people:
    from:
      connector: hr-db
      query: select id, first_name, last_name, hired from people
      key: id
    map:
      triRecordIdSY: ${ record.id }
      triFirstNameTX: ${ record.first_name }
      triLastNameTX: ${ record.last_name }
      Hired: ${ record.hired }
      Company: ABC
    to:
      file: out/people-${ job.id }.json
      format: tririga
      types:
        Hired: {type: date, format: MM/dd/yyyy}

services:
  export-ichiros:
    steps:
      - id: people
        call: hr-db
        sql: select id from people where first_name like '%Ichiro%'
      - id: export
        integrate: export-people
        ids: ${ map(steps.people.rows, .id) }
    output:
      succeeded: ${ steps.export.succeeded }
      failed: ${ steps.export.failed }
      file: ${ steps.export.file }

agents:
  person-saved:
    message: person.saved
    inputs:
      id: integer
      first_name: string
      last_name: string
    steps:
      - call: hr-db
        sql: |
          update people set first_name = ${ input.first_name }, last_name = ${ input.last_name }
          where id = ${ input.id }
      - id: ichiros
        service: export-ichiros
    output: ${ steps.ichiros }

  set-up:
    description: Makes the table.
    steps:
      - call: hr-db
        sql: create table if not exists people (id integer primary key, first_name text, last_name text, hired date)
