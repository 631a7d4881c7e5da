# Ships reidd's event log to Kafka with Vector. Vector's user must be in the log's group.
sources:
  reidd:
    type: file
    include: [/var/log/reidd/*.jsonl]
    read_from: beginning
    oldest_first: true # one segment at a time, so that events keep their order

sinks:
  kafka:
    type: kafka
    inputs: [reidd]
    bootstrap_servers: kafka.example.org:9092
    topic: reidd-events
    key_field: host # one partition for each daemon: a merge concerns two identities
    encoding:
      codec: text # each line exactly as reidd wrote it
    acknowledgements:
      enabled: true # the checkpoint moves only once Kafka has the event
    librdkafka_options:
      enable.idempotence: "true"
