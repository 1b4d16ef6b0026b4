package cli

const endpointsHelp = `An endpoint of --in or --out is one of these.

  tcp://HOST:PORT                 dials
  listen://:PORT                  accepts senders, or serves clients
  http://HOST:PORT/PATH           reads a stream or follows a source list, or serves a stream
  dynamic://HOST:PORT/…           follows a source list
  file://PATH, PATH               reads a file, or appends to it
  std://-, -                      standard input or output
  nats://HOST/SUBJECT             core NATS, or JetStream with ?stream=NAME
  kafka://HOST/TOPIC              a Kafka topic, read in a consumer group
  mqtt://HOST/TOPIC               an MQTT topic, with QoS 1
  remote-write://HOST:PORT/PATH   receives or sends Prometheus remote write
  otlp://HOST:PORT                receives or sends OTLP metrics over gRPC
  otlp+http://HOST:PORT           the same over HTTP

A prefix of csv+, bin+, json+ or influx+ sets the format of a file, a socket or a broker's messages.
An input needs only influx+, and detects the others.

TLS and credentials are parameters of the URL, as in kafka://HOST/TOPIC?ca_file=ca.crt&token_file=token:
tls, ca_file, cert_file, key_file, server_name, username, username_file, password_file and token_file.
In http:// and https:// they follow a # instead, because the query is the server's.`
